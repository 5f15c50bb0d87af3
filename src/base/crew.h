// The workers of a ThreadPool, and how a call reaches them.
//
// Each thread has a seat. With several runs in progress, the seats are divided into as many teams, and a caller takes
// the first seat of its team, whose own worker sleeps. So there are no more busy threads than seats. All that a call
// tells a worker, and hears from it, lies in one cache line that no other worker waits on.
#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "base/function_ref.h"

namespace jumar {

class Crew {
 public:
  using Task = FunctionRef<void(int64_t index, int worker)>;

  // A seat's share is counted in 16 bits.
  static constexpr int64_t kMostTasks = 0xFFFF;

  Crew(int size, const std::atomic<int>& runs, const std::vector<int>& cores);
  ~Crew();

  // Not in the constructor, from which no exception may come while threads run.
  void report_shortfall() const;

  // Does the tasks [first, first + count) on a team. False, with nothing done, if no team is free.
  bool run(int64_t first, int64_t count, Task task);

 private:
  struct Job;

  // What is left of a seat's share. The call's number keeps a late worker out of a team that it is no longer in.
  struct alignas(8) Ticket {
    uint32_t call;
    uint16_t next;
    uint16_t end;
  };
  struct alignas(8) Team {
    uint32_t call;
    uint16_t first;
    uint16_t end;
  };

  struct Seat {
    alignas(128) std::atomic<Team> summons{};
    std::atomic<Ticket> ticket{};
    std::atomic<Job*> job = nullptr;  // valid only for a thread that has tasks of it in hand
    std::atomic<int64_t> done = 0;    // by this seat's thread, in this call
    int64_t busy = 0;                 // its nanoseconds, in a traced call
    // These stay in the caller's cache.
    alignas(128) std::atomic<bool> is_taken = false;
    std::atomic<bool> is_asleep = false;
    std::atomic<uint32_t> calls = 0;  // that it has led
  };

  int team_start(int team, int teams) const;
  bool take_seats(Team& team);
  void summon(const Team& team, Job& job);
  static bool claim(Seat& seat, uint32_t call, int64_t& task);
  void work(const Team& team, int worker);
  int64_t work_off(const Team& team, int owner, int worker, int64_t task) noexcept;
  Team await_summons(int worker, uint32_t seen);
  void serve(int worker);

  std::vector<Seat> seats_;
  const std::atomic<int>& runs_;
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> threads_;
  std::error_code shortfall_;
  alignas(128) std::mutex mutex_;
  std::condition_variable wake_;
};

}  // namespace jumar
