// For kernels that read LINES lines of LENGTH elements, INPUT(line, position). A team of TEAM threads shares each. With
// IS_ACROSS, neighbouring threads have neighbouring lines, since those are neighbours in memory.
#pragma once

#include "common.cuh"

constexpr int kTeams = THREADS / TEAM;

class Line {
 public:
  // With HELD, a thread keeps up to that many elements in registers, and reads them only once.
  explicit Line(const Arguments& given)
      : arguments(given),
        member(IS_ACROSS ? threadIdx.x / kTeams : threadIdx.x % TEAM),
        number(blockIdx.x * kTeams + (IS_ACROSS ? threadIdx.x % kTeams : threadIdx.x / TEAM)) {
    await_predecessor();
    if constexpr (HELD > 0) for_each_position([&](int slot, int position) { held_[slot] = INPUT(number, position); });
  }

  bool is_leader() const { return member == 0 && number < LINES; }

  template <typename Visit>
  void for_each_position(Visit visit) const {
    if (number >= LINES) return;
    if constexpr (HELD > 0) {
      UNROLLED for (int slot = 0; slot < HELD; ++slot) {
        if (member + slot * TEAM < LENGTH) visit(slot, member + slot * TEAM);
      }
    } else {
      _Pragma("unroll 8") for (int position = member; position < LENGTH; position += TEAM) visit(0, position);
    }
  }

  float at(int slot, int position) const { return HELD > 0 ? held_[slot] : INPUT(number, position); }

  // Of term(element) over the line. All threads of the block must call it, and all get their team's result.
  template <typename Term, typename Combine>
  float fold(float start, Term term, Combine combine) const {
    float total = start;
    for_each_position([&](int slot, int position) { total = combine(total, term(at(slot, position))); });
    constexpr int kFirst = IS_ACROSS ? kTeams : 1;
    constexpr int kEnd = kFirst * TEAM;
    UNROLLED for (int distance = kFirst; distance < kEnd && distance < 32; distance *= 2) {
      total = combine(total, __shfl_xor_sync(~0U, total, distance));
    }
    if constexpr (TEAM > 1 && kEnd > 32) {
      constexpr int kStride = kFirst > 32 ? kFirst : 32;
      float* totals = (float*)shared_memory;
      totals[threadIdx.x] = total;
      __syncthreads();
      const int first = threadIdx.x / kEnd * kEnd + threadIdx.x % kStride;
      total = totals[first];
      UNROLLED for (int other = kStride; other < kEnd; other += kStride) total = combine(total, totals[first + other]);
      __syncthreads();
    }
    return total;
  }

  template <typename Term>
  float sum(Term term) const {
    return fold(0, term, [](float a, float b) { return a + b; });
  }
  float peak() const {
    return fold(-INFINITE, [](float x) { return x; }, larger<float>);
  }

  const Arguments& arguments;
  const int member;
  const int number;

 private:
  float held_[HELD > 0 ? HELD : 1];
};
