#include "base/thread_pool.h"

#include <gtest/gtest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <thread>
#include <vector>

#include "base/limits.h"

namespace jumar {
namespace {

bool visits_each_once(ThreadPool& pool, int64_t count) {
  std::vector<std::atomic<int>> visits(count);
  std::vector<std::atomic<int>> busy(pool.size());
  std::atomic<bool> right = true;
  pool.parallel_for(count, [&](int64_t index, int worker) {
    // Kernels index their scratch memory by worker, so no two tasks may hold one number at once.
    if (busy.at(worker)++ != 0) right = false;
    ++visits[index];
    --busy[worker];
  });
  for (const auto& visit : visits) right = right && visit == 1;
  return right;
}

TEST(ThreadPool, RunsEachTaskOnce) {
  ThreadPool pool(4);
  for (int64_t count = 0; count < 300; ++count) ASSERT_TRUE(visits_each_once(pool, count)) << count;
  EXPECT_TRUE(visits_each_once(pool, 150'001));
}

TEST(ThreadPool, LeavesACoreToEachOtherRun) {
  ThreadPool pool(3);
  const auto workers_seen = [&] {
    std::atomic<int> mask = 0;
    pool.parallel_for(30, [&](int64_t, int worker) {
      mask |= 1 << worker;
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    });
    return mask.load();
  };
  const ThreadPool::KeepAwake run(pool);
  const ThreadPool::KeepAwake inner_run(pool);
  std::latch begun(1);
  std::latch over(1);
  std::thread other([&] {
    const ThreadPool::KeepAwake other_run(pool);
    begun.count_down();
    over.wait();
  });
  begun.wait();
  int seen = 0;
  for (int round = 0; round < 20 || (seen & 0b11) != 0b11; ++round) seen |= workers_seen();
  EXPECT_EQ(seen, 0b011);
  over.count_down();
  other.join();
  while (seen != 0b111) seen |= workers_seen();
}

TEST(ThreadPool, RunsAtOnceEachGetATeam) {
  ThreadPool pool(4);
  std::latch running(2);
  std::latch all_at_work(4);
  std::atomic<int> seen = 0;
  const auto client = [&] {
    const ThreadPool::KeepAwake run(pool);
    running.arrive_and_wait();
    pool.parallel_for(2, [&](int64_t, int worker) {
      seen |= 1 << worker;
      all_at_work.arrive_and_wait();
    });
  };
  ASSERT_TRUE(visits_each_once(pool, 10));
  std::thread other(client);
  client();
  other.join();
  EXPECT_EQ(seen, 0b1111);
}

TEST(ThreadPool, TeamsChangeAsRunsComeAndGo) {
  ThreadPool pool(6);
  std::vector<std::jthread> clients;
  clients.reserve(4);
  for (int client = 0; client < 4; ++client) {
    clients.emplace_back([&] {
      for (int round = 0; round < 500; ++round) {
        const ThreadPool::KeepAwake run(pool);
        for (const int64_t count : {2, 7, 40}) EXPECT_TRUE(visits_each_once(pool, count));
      }
    });
  }
}

TEST(ThreadPool, RangesCoverTheCountAndStartOnTheGrain) {
  ThreadPool pool(3);
  for (const int64_t count : {1, 15, 16, 17, 1000, 1'000'003}) {
    std::atomic<int64_t> covered = 0;
    pool.parallel_ranges(count, 16, [&](int64_t begin, int64_t end) {
      EXPECT_TRUE(begin % 16 == 0 && begin < end && end <= count);
      covered += end - begin;
    });
    EXPECT_EQ(covered, count);
  }
}

TEST(ThreadPool, AnInterruptionReachesEveryWorker) {
  struct Stop {};
  ThreadPool pool(3);
  {
    const Interruptible interruptible([] { throw Stop(); });
    // Once the caller is at work itself, and once it only waits.
    for (const int first_endless : {0, 1}) {
      std::atomic<bool> has_begun = false;
      const auto task = [&](int64_t, int worker) {
        if (worker >= first_endless) has_begun = true;
        while (!has_begun) std::this_thread::yield();
        while (worker >= first_endless) checkpoint();
      };
      EXPECT_THROW(pool.parallel_for(3, task), Stop);
    }
  }
  EXPECT_TRUE(visits_each_once(pool, 100));
}

TEST(ThreadPool, TakesNestedAndConcurrentCalls) {
  ThreadPool pool(3);
  const auto nest = [&] {
    for (int round = 0; round < 100; ++round) {
      pool.parallel_for(5, [&](int64_t, int) { EXPECT_TRUE(visits_each_once(pool, 7)); });
    }
  };
  const std::jthread other(nest);
  nest();
}

TEST(ThreadPool, WorksAfterFork) {
#if defined(__SANITIZE_THREAD__) || defined(JUMAR_EMULATED)
  GTEST_SKIP() << "ThreadSanitizer and qemu cannot start threads after a fork";
#endif
  ThreadPool pool(3);
  ASSERT_TRUE(visits_each_once(pool, 100));
  const pid_t child = fork();
  if (child == 0) _exit(visits_each_once(pool, 100) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace jumar
