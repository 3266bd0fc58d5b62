// The pool runs every tile exactly once, whatever its threads are doing.

#include "plumb/Runtime/ThreadPool.h"
#include "TestSupport.h"
#include "plumb/Runtime/File.h"
#include "plumb/Runtime/Machine.h"

#include <algorithm>
#include <filesystem>
#include <sys/wait.h>
#include <thread>

using namespace plumb::runtime;
using namespace plumb::runtime::test;
using namespace std::chrono_literals;

template <typename Body>
static void parallelFor(ThreadPool &pool, int64_t count, const Body &body) {
  auto task = [](const void *arguments, int64_t begin, int64_t end, void *) {
    (*static_cast<const Body *>(arguments))(begin, end);
  };
  uint64_t scratch = 0;
  pool.parallelFor(task, &body, count, &scratch);
}

static bool runsEachTileOnce(ThreadPool &pool, int64_t count) {
  std::vector<int> visits(count);
  parallelFor(pool, count, [&](int64_t begin, int64_t end) {
    for (int64_t i = begin; i < end; ++i)
      ++visits[i];
  });
  return std::count(visits.begin(), visits.end(), 1) == count;
}

TEST(ThreadPoolTest, RunsEachTileOnce) {
  for (unsigned threads : {1, 2, 3, 8}) {
    ThreadPool pool(threads);
    for (int64_t i = 0; i < 3000; ++i)
      ASSERT_TRUE(runsEachTileOnce(pool, i % 300)) << threads << " " << i;
  }
}

TEST(ThreadPoolTest, TakesAnyCount) {
  ThreadPool pool(3);
  std::atomic<int64_t> total = 0;
  parallelFor(pool, INT64_MAX,
              [&](int64_t begin, int64_t end) { total += end - begin; });
  EXPECT_EQ(total, INT64_MAX);
}

TEST(ThreadPoolTest, WakesEveryWorkerForItsOwnShare) {
  ThreadPool pool(4);
  std::thread::id owners[2][4];
  for (auto &round : owners) {
    std::this_thread::sleep_for(5ms);
    std::atomic<int> arrived = 0;
    parallelFor(pool, 4, [&](int64_t tile, int64_t) {
      round[tile] = std::this_thread::get_id();
      for (++arrived; arrived < 4;)
        std::this_thread::yield();
    });
  }
  EXPECT_EQ(owners[0][0], std::this_thread::get_id());
  EXPECT_TRUE(std::ranges::equal(owners[0], owners[1]));
}

TEST(ThreadPoolTest, StealsFromAStalledThread) {
  ThreadPool pool(2);
  // The range with tile 0 is half of a share; it waits for all other tiles.
  std::atomic<int64_t> done = 0;
  parallelFor(pool, 64, [&](int64_t begin, int64_t end) {
    done += end - begin;
    if (begin == 0) {
      EXPECT_LE(end, 16);
      while (done < 64)
        std::this_thread::yield();
    }
  });
  EXPECT_EQ(done, 64);
}

TEST(ThreadPoolTest, ABusyPoolRunsTheCallInline) {
  ThreadPool pool(2);
  parallelFor(pool, 2, [&](int64_t, int64_t) {
    parallelFor(pool, 100, [&](int64_t begin, int64_t end) {
      EXPECT_EQ(end - begin, 100);
    });
  });
}

TEST(ThreadPoolTest, SurvivesFork) {
  auto pool = std::make_unique<ThreadPool>(3);
  pid_t child = fork();
  if (child == 0) {
    bool passed = runsEachTileOnce(*pool, 100);
    pool.reset();
    _exit(!passed);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
  EXPECT_TRUE(runsEachTileOnce(*pool, 100));
}

TEST(ThreadPoolTest, RefusesTooManyThreads) {
  EXPECT_TRUE(fails(ErrorKind::Usage, "the limit is 1024",
                    [] { ThreadPool pool(1025); }));
}

TEST(ThreadPoolTest, TheDefaultHonoursAffinity) {
  std::thread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(ThreadPool(0).size(), 1);
  }).join();
}

namespace {
struct QuotaTest : FolderTest {
  void put(std::string_view name, std::string_view contents) {
    std::filesystem::path path = pathOf(name);
    std::filesystem::create_directories(path.parent_path());
    writeFile(path, contents);
  }
};
} // namespace

TEST_F(QuotaTest, TheTightestAncestorWins) {
  put("proc/self/cgroup", "0::/outer/inner\n");
  put("sys/fs/cgroup/outer/inner/cpu.max", "max 100000\n");
  EXPECT_EQ(cpuQuota(folder), std::nullopt);
  put("sys/fs/cgroup/cpu.max", "800000 100000\n");
  put("sys/fs/cgroup/outer/cpu.max", "250000 100000\n");
  EXPECT_EQ(cpuQuota(folder), 3);
}

TEST_F(QuotaTest, ReadsVersionOne) {
  put("proc/self/cgroup", "3:cpuset:/\n2:cpu,cpuacct:/docker/abc\n");
  put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(cpuQuota(folder), std::nullopt);
  put("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "50000\n");
  EXPECT_EQ(cpuQuota(folder), 1);
}
