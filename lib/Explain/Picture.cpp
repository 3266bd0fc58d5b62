// Writes diagrams as DOT and as SVG.

#include "plumb/Explain/Picture.h"

#include "Diagram.h"

#include "llvm/ADT/StringExtras.h"

using namespace mlir;
using llvm::formatv;

namespace plumb {

constexpr size_t kMaxDiagrams = 20;
constexpr StringLiteral kNothing = "no errors and no warnings";

static StringRef getFill(Diagram::Role role) {
  return role == Diagram::Role::Origin ? "#fff3c4"
         : role == Diagram::Role::Step ? "#f1f3f5"
                                       : "#ffd6d6";
}

//===----------------------------------------------------------------------===//
// DOT
//===----------------------------------------------------------------------===//

/// A string whose lines each end in `ending`. Graphviz reads entities there.
static std::string quoteForDot(ArrayRef<std::string> lines, StringRef ending) {
  std::string text = "\"";
  for (const std::string &line : lines) {
    for (char c : line)
      text += c == '&'                ? "&amp;"
              : c == '"' || c == '\\' ? std::string{'\\', c}
                                      : std::string{c};
    text += line.empty() ? "" : ending;
  }
  return text + "\"";
}

std::string drawDot(ArrayRef<Finding> findings) {
  std::string text;
  llvm::raw_string_ostream os(text);
  os << "digraph plumb {\n"
        "  graph [fontname=monospace, fontsize=11, labeljust=l]\n"
        "  node [fontname=monospace, fontsize=11, shape=box, style=filled]\n"
        "  edge [fontname=monospace, fontsize=10]\n";
  if (findings.empty())
    os << "  nothing [label=\"" << kNothing << "\"]\n";
  for (auto [number, finding] :
       llvm::enumerate(findings.take_front(kMaxDiagrams))) {
    Diagram diagram(finding);
    llvm::append_range(diagram.heading, diagram.help);
    os << formatv("  subgraph cluster{0} {{\n    label={1}\n", number,
                  quoteForDot(diagram.heading, "\\l"));
    // Graphviz draws no empty cluster.
    if (diagram.boxes.empty())
      os << formatv("    n{0} [style=invis]\n", number);
    for (auto [index, box] : llvm::enumerate(diagram.boxes))
      os << formatv("    n{0}_{1} [label={2}, fillcolor=\"{3}\"]\n", number,
                    index, quoteForDot(box.label, "\\n"), getFill(box.role));
    for (const Diagram::Arrow &arrow : diagram.arrows)
      os << formatv("    n{0}_{1} -> n{0}_{2} [label={3}, style={4}]\n", number,
                    arrow.from, arrow.to, quoteForDot(arrow.label, "\\l"),
                    arrow.label[1].empty() ? "solid" : "dashed");
    os << "  }\n";
  }
  os << "}\n";
  return text;
}

//===----------------------------------------------------------------------===//
// SVG
//===----------------------------------------------------------------------===//

namespace {
/// Draws diagrams one below the other. Lengths are in pixels.
class Canvas {
public:
  void add(const Diagram &diagram);
  void addLines(ArrayRef<std::string> lines, StringRef style);
  std::string finish() const;

private:
  static constexpr size_t kMargin = 16, kLine = 16, kBox = 42, kBend = 18;
  static constexpr size_t kGap = 2 * kBend + 2 * kLine, kIndent = 14;
  /// At 12 pixels, the usual monospaced fonts are a little over 7 wide.
  static size_t measure(StringRef text) { return (text.size() * 15 + 1) / 2; }

  size_t getLeft(size_t lane) const { return kMargin + lane * laneWidth; }
  size_t getTop(size_t row) const { return bottom + row * (kBox + kGap); }
  void addText(size_t x, size_t y, StringRef text, StringRef style);
  void addBox(const Diagram::Box &box);
  void addArrow(const Diagram &diagram, const Diagram::Arrow &arrow);

  std::string body;
  llvm::raw_string_ostream os{body};
  size_t right = 0, bottom = kMargin, laneWidth = 0;
};
} // namespace

void Canvas::addText(size_t x, size_t y, StringRef text, StringRef style) {
  if (text.empty())
    return;
  os << formatv(R"(<text x="{0}" y="{1}" class="{2}">)", x, y, style);
  llvm::printHTMLEscaped(text, os);
  os << "</text>\n";
  right = std::max(right, x + measure(text));
}

void Canvas::addLines(ArrayRef<std::string> lines, StringRef style) {
  for (const std::string &line : lines)
    addText(kMargin, bottom += kLine, line, style);
  bottom += kMargin;
}

void Canvas::addBox(const Diagram::Box &box) {
  size_t x = getLeft(box.lane), y = getTop(box.row);
  os << "<g><title>";
  llvm::printHTMLEscaped(box.name, os);
  os << formatv(R"(</title><rect x="{0}" y="{1}" width="{2}" height="{3}" )"
                R"(rx="4" fill="{4}" stroke="#555"/>)",
                x, y, laneWidth - kMargin, kBox, getFill(box.role));
  addText(x + kIndent / 2, y + kLine + 1, box.label[0], "strong");
  addText(x + kIndent / 2, y + 2 * kLine + 1, box.label[1], "plain");
  os << "</g>\n";
  right = std::max(right, x + laneWidth - kMargin);
}

void Canvas::addArrow(const Diagram &diagram, const Diagram::Arrow &arrow) {
  const Diagram::Box &from = diagram.boxes[arrow.from];
  const Diagram::Box &to = diagram.boxes[arrow.to];
  size_t x = getLeft(arrow.lane) + kIndent;
  // An arrow from another lane meets a box on the side that faces that lane.
  auto meet = [&](const Diagram::Box &box) {
    return box.lane < arrow.lane
               ? getLeft(box.lane + 1) - kMargin - kIndent
               : getLeft(box.lane) + kIndent * (box.lane > arrow.lane ? 3 : 1);
  };
  size_t start = getTop(from.row) + kBox, end = getTop(to.row);
  os << formatv(R"(<path d="M{0} {1} Q{0} {2} {3} {4} V{5} Q{6} {5} {6} {7}" )"
                R"svg(class="{8}" marker-end="url(#tip)"/>)svg"
                "\n",
                meet(from), start, start + kBend, x, start + kBend, end - kBend,
                meet(to), end, arrow.label[1].empty() ? "edge" : "edge long");
  addText(x + kIndent / 2, start + kBend + kLine - 4, arrow.label[0], "shape");
  addText(x + kIndent / 2, start + kBend + 2 * kLine - 4, arrow.label[1],
          "faint");
}

void Canvas::add(const Diagram &diagram) {
  addLines(diagram.heading, "strong");
  size_t widest = 0;
  auto fit = [&](const auto &all) {
    for (const auto &each : all)
      widest =
          std::max({widest, measure(each.label[0]), measure(each.label[1])});
  };
  fit(diagram.boxes);
  fit(diagram.arrows);
  laneWidth = widest + 2 * kIndent + kMargin;
  for (const Diagram::Arrow &arrow : diagram.arrows)
    addArrow(diagram, arrow);
  for (const Diagram::Box &box : diagram.boxes)
    addBox(box);
  if (diagram.rows > 0)
    bottom = getTop(diagram.rows) - kGap + kMargin / 2;
  addLines(diagram.help, "help");
}

std::string Canvas::finish() const {
  return formatv(R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0}" )"
                 R"(height="{1}" viewBox="0 0 {0} {1}">)",
                 right + kMargin, bottom)
             .str() +
         R"(
<style>
text { font-family: monospace; font-size: 12px }
.strong { font-weight: bold }
.shape { fill: #1c4f9c }
.faint { fill: #666 }
.help { fill: #1b6b2f }
.edge { fill: none; stroke: #555 }
.long { stroke-dasharray: 5 3 }
</style>
<marker id="tip" markerWidth="8" markerHeight="8" refX="8" refY="4" orient="auto">
<path d="M0 0 L8 4 L0 8 z" fill="#555"/></marker>
<rect width="100%" height="100%" fill="white"/>
)" + body +
         "</svg>\n";
}

std::string drawSVG(ArrayRef<Finding> findings) {
  Canvas canvas;
  if (findings.empty())
    canvas.addLines(kNothing.str(), "strong");
  for (const Finding &finding : findings.take_front(kMaxDiagrams))
    canvas.add(Diagram(finding));
  return canvas.finish();
}

} // namespace plumb
