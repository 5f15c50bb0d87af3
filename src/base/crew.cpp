#include "base/crew.h"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <exception>
#include <utility>

#include "base/arithmetic.h"
#include "base/limits.h"
#include "base/log.h"
#include "base/trace.h"

namespace jumar {
namespace {

using namespace std::chrono_literals;

// Waking a sleeping thread takes 50 microseconds or more, which is longer than many steps.
constexpr auto kSpinWithinRun = 2ms;
constexpr auto kSpinBetweenRuns = 200us;
// A waiting thread offers its core this often, in case the thread that it waits for needs it.
constexpr int kSpinsPerYield = 256;
constexpr int kSeatBits = 10;

void relax(int spins) {
  if (spins % kSpinsPerYield == 0) std::this_thread::yield();
#ifdef __x86_64__
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("isb");
#endif
}

// A caller asks for the same team again, whose caches have its data.
thread_local int last_team = 0;

}  // namespace

// It lies on the caller's stack, and must share no cache line with what the caller writes there.
struct alignas(128) Crew::Job {
  Task task;
  int64_t first;
  int64_t count;
  bool is_traced = trace::is_on();
  trace::Activity activity = is_traced ? trace::this_thread().activity : trace::Activity();
  std::atomic<bool> has_failed = false;
  std::exception_ptr failure;  // the first

  int64_t share_start(const Team& team, int seat) const {
    return first + divide_up(count * (seat - team.first), team.end - team.first);
  }

  template <typename Action>
  void attempt(const Action& action) noexcept try {
    action();
  } catch (...) {
    if (!has_failed.exchange(true)) failure = std::current_exception();
  }
};

Crew::Crew(int size, const std::atomic<int>& runs, const std::vector<int>& cores) : seats_(size), runs_(runs) {
  cpu_set_t mask{};
  for (const int core : cores) CPU_SET(core, &mask);
  threads_.reserve(size);
  try {
    for (int worker = 1; worker < size; ++worker) {
      const pthread_t thread = threads_.emplace_back([this, worker] { serve(worker); }).native_handle();
      pthread_setname_np(thread, "jumar-worker");
      // A thread starts with its maker's mask, which may be a single core. If this fails, that stays.
      pthread_setaffinity_np(thread, sizeof mask, &mask);
    }
  } catch (const std::system_error& error) {
    shortfall_ = error.code();
  } catch (const std::bad_alloc&) {
    shortfall_ = std::make_error_code(std::errc::not_enough_memory);
  }
}

Crew::~Crew() {
  {
    const std::scoped_lock lock(mutex_);
    stopping_ = true;
  }
  wake_.notify_all();
  for (std::thread& thread : threads_) thread.join();
}

void Crew::report_shortfall() const {
  if (!shortfall_) return;
  log(LogLevel::warning, "only {} of {} threads could be started: {}", threads_.size() + 1, seats_.size(),
      shortfall_.message());
}

int Crew::team_start(int team, int teams) const {
  return static_cast<int>(divide_up(std::ssize(seats_) * team, teams));
}

bool Crew::take_seats(Team& team) {
  const int teams = std::max(1, runs_.load(std::memory_order_relaxed));
  for (int tried = 0; tried < teams && teams < std::ssize(seats_); ++tried) {
    const int index = (last_team + tried) % teams;
    team = {0, static_cast<uint16_t>(team_start(index, teams)), static_cast<uint16_t>(team_start(index + 1, teams))};
    int seat = team.first;
    while (team.end - team.first > 1 && seat < team.end &&
           !seats_[seat].is_taken.exchange(true, std::memory_order_acquire))
      ++seat;
    if (seat == team.end) {
      last_team = index;
      return true;
    }
    while (seat-- > team.first) seats_[seat].is_taken.store(false, std::memory_order_release);
  }
  return false;
}

void Crew::summon(const Team& team, Job& job) {
  for (int index = team.first; index < team.end; ++index) {
    Seat& seat = seats_[index];
    const auto share = static_cast<uint16_t>(job.share_start(team, index + 1) - job.share_start(team, index));
    seat.job.store(&job, std::memory_order_relaxed);
    seat.done.store(0, std::memory_order_relaxed);
    seat.ticket.store({team.call, 0, share}, std::memory_order_release);
    if (index != team.first) seat.summons.store(team, std::memory_order_release);
  }
  ++seats_[team.first].calls;  // also the fence between those stores and these loads
  const auto is_asleep = [](const Seat& seat) { return seat.is_asleep.load(); };
  if (std::none_of(seats_.begin() + team.first + 1, seats_.begin() + team.end, is_asleep)) return;
  const std::scoped_lock lock(mutex_);
  wake_.notify_all();
}

bool Crew::run(int64_t first, int64_t count, Task task) {
  Team team{};
  if (!take_seats(team)) return false;
  team.call = (seats_[team.first].calls.load(std::memory_order_relaxed) + 1) << kSeatBits | team.first;
  Job job{task, first, count};
  summon(team, job);
  work(team, team.first);
  // Only tasks are waited for: a worker that is asleep or has lost its core holds nobody up.
  for (int spins = 1;; ++spins) {
    int64_t done = 0;
    for (int seat = team.first; seat < team.end; ++seat) done += seats_[seat].done.load(std::memory_order_acquire);
    if (done == count) break;
    relax(spins);
    if (spins % kSpinsPerYield == 0 && !job.has_failed) job.attempt(checkpoint);
  }
  for (int seat = team.first; seat < team.end; ++seat) {
    if (job.is_traced) trace::this_thread().helped += std::exchange(seats_[seat].busy, 0);
    seats_[seat].is_taken.store(false, std::memory_order_release);
  }
  if (job.failure) std::rethrow_exception(job.failure);
  return true;
}

bool Crew::claim(Seat& seat, uint32_t call, int64_t& task) {
  Ticket ticket = seat.ticket.load(std::memory_order_relaxed);
  while (ticket.call == call && ticket.next < ticket.end) {
    task = ticket.next;
    const Ticket rest{call, static_cast<uint16_t>(ticket.next + 1), ticket.end};
    if (seat.ticket.compare_exchange_weak(ticket, rest, std::memory_order_acquire, std::memory_order_relaxed))
      return true;
  }
  return false;
}

// First the worker's own share, and then what the others have left.
void Crew::work(const Team& team, int worker) {
  Seat& own = seats_[worker];
  for (int step = 0, size = team.end - team.first; step < size; ++step) {
    const int owner = team.first + (worker - team.first + step) % size;
    if (int64_t task = 0; claim(seats_[owner], team.call, task)) {
      const int64_t count = work_off(team, owner, worker, task);
      own.done.store(own.done.load(std::memory_order_relaxed) + count, std::memory_order_release);
    } else if (step == 0 && worker != team.first) {
      return;  // it has no share, or came late: it would only take tasks from the cores that have their data
    }
  }
}

// Does that task of the owner's share and all that it can claim after it, and counts them.
int64_t Crew::work_off(const Team& team, int owner, int worker, int64_t task) noexcept {
  Job& job = *seats_[owner].job.load(std::memory_order_relaxed);
  const bool is_helper = worker != team.first;
  if (is_helper) stop_work_when(job.has_failed);
  const int64_t start = is_helper && job.is_traced ? trace::now() : 0;
  const int64_t first = job.share_start(team, owner);
  int64_t count = 0;
  do {
    ++count;
    if (job.has_failed.load(std::memory_order_relaxed)) continue;
    job.attempt([&] {
      checkpoint();
      job.task(first + task, worker);
    });
  } while (claim(seats_[owner], team.call, task));
  if (is_helper && job.is_traced) {
    const int64_t end = trace::now();
    seats_[worker].busy += end - start;
    trace::add({trace::Kind::work, job.activity, start, end});
  }
  return count;
}

Crew::Team Crew::await_summons(int worker, uint32_t seen) {
  Seat& seat = seats_[worker];
  const auto is_called = [&] { return seat.summons.load().call != seen || stopping_; };
  const auto start = std::chrono::steady_clock::now();
  for (int spins = 1; !is_called(); ++spins) {
    relax(spins);
    if (spins % 64 != 0) continue;
    const int runs = std::min<int>(runs_, static_cast<int>(seats_.size()));
    const bool is_surplus = runs > 1 && team_start(worker * runs / static_cast<int>(seats_.size()), runs) == worker;
    const auto waited = std::chrono::steady_clock::now() - start;
    if (!is_surplus && (waited < kSpinBetweenRuns || (waited < kSpinWithinRun && runs > 0))) continue;
    std::unique_lock lock(mutex_);
    seat.is_asleep = true;
    wake_.wait(lock, is_called);
    seat.is_asleep = false;
  }
  return seat.summons;
}

void Crew::serve(int worker) {
  for (Team team = await_summons(worker, 0); !stopping_; team = await_summons(worker, team.call)) work(team, worker);
}

}  // namespace jumar
