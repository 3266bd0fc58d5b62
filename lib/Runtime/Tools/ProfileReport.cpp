// Shows where the time of one run went.

#include "ProfileReport.h"

#include "plumb/Runtime/Bench.h"
#include "plumb/Runtime/File.h"
#include "plumb/Runtime/Printable.h"

#include <iomanip>
#include <map>
#include <nlohmann/json.hpp>

using namespace plumb::runtime;
using Milliseconds = std::chrono::duration<double, std::milli>;
using Microseconds = std::chrono::duration<double, std::micro>;

static std::string describeNodes(std::span<const std::string> nodes) {
  constexpr size_t maxShown = 3;
  std::string text;
  for (size_t i = 0; i < std::min(nodes.size(), maxShown); ++i)
    text += concat(i ? ", " : "", printable(nodes[i]));
  if (nodes.size() > maxShown)
    text += concat(" and ", nodes.size() - maxShown, " more");
  return text;
}

namespace {
/// The work of a launch or a family.
struct Cost {
  double milliseconds = 0;
  double flops = 0;

  Cost &operator+=(const Cost &other) {
    milliseconds += other.milliseconds;
    flops += other.flops;
    return *this;
  }

  std::string columns(const Cost &total, double peak) const {
    auto ratio = [](double a, double b) { return b > 0 ? a / b : 0; };
    double rate = 1e3 * ratio(flops, milliseconds);
    return concat(std::fixed, std::setprecision(4), std::setw(10), milliseconds,
                  std::setprecision(1), std::setw(7),
                  100 * ratio(milliseconds, total.milliseconds), std::setw(9),
                  rate / 1e9, std::setprecision(0), std::setw(8),
                  100 * rate / peak, "  ");
  }
};
} // namespace

void plumb::runtime::printProfile(const Model &model, const Profile &profile,
                                  std::ostream &out) {
  std::span<const Launch> launches = model.metadata().launches;
  std::vector<Cost> costs;
  std::map<std::string, Cost> families;
  Cost total;
  for (size_t i = 0; i < launches.size(); ++i) {
    auto [time, calls] = profile.launches[i];
    costs.push_back({Milliseconds(time).count(),
                     double(launches[i].flops) * double(calls)});
    families[launches[i].family] += costs.back();
    total += costs.back();
  }

  double peak = measurePeakFlops(model.metadata()) * model.threads();
  out << "launch        ms      %  GFLOP/s  % peak  family       kernel: "
         "nodes\n";
  for (size_t i = 0; i < launches.size(); ++i)
    out << std::setw(6) << i << costs[i].columns(total, peak)
        << concat(std::left, std::setw(13), launches[i].family)
        << launches[i].kernel << ": " << describeNodes(launches[i].nodes)
        << "\n";
  for (const auto &[family, cost] : families)
    out << "   all" << cost.columns(total, peak) << family << "\n";
  out << "   all" << total.columns(total, peak) << "total; the float32 peak is "
      << int64_t(peak / 1e9) << " GFLOP/s\n";
}

void plumb::runtime::writeTrace(const Model &model, const Profile &profile,
                                const std::string &path) {
  using nlohmann::json;
  writeFile(path, [&](const ByteSink &sink) {
    std::string_view separator;
    sink(asBytes("["));
    for (const Profile::Event &event : profile.events) {
      const Launch &launch = model.metadata().launches[event.launch];
      json entry = {
          {"name", describeNodes(launch.nodes)},
          {"cat", launch.family},
          {"ph", "X"},
          {"pid", 0},
          {"tid", 0},
          {"ts", Microseconds(event.start - profile.events[0].start).count()},
          {"dur", Microseconds(event.time).count()},
          {"args", {{"kernel", launch.kernel}, {"nodes", launch.nodes}}}};
      sink(asBytes(
          concat(std::exchange(separator, ","), "\n",
                 entry.dump(-1, ' ', false, json::error_handler_t::replace))));
    }
    sink(asBytes("\n]\n"));
  });
}
