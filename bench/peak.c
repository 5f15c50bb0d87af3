// Prints one core's fp32 peak in GFLOP/s: the best of many short runs of independent multiply-adds.
#include <stdio.h>
#include <time.h>

// There are enough chains to hide the latency of every FMA unit, and few enough to stay in registers.
#if defined(__AVX512F__)
enum { kLanes = 16, kChains = 24 };
#elif defined(__AVX__)
enum { kLanes = 8, kChains = 12 };
#elif defined(__aarch64__)
enum { kLanes = 4, kChains = 24 };
#else
enum { kLanes = 4, kChains = 12 };
#endif
enum { kSteps = 40000, kRuns = 200 };

typedef float Vector __attribute__((vector_size(kLanes * sizeof(float))));

// Volatile, so that the compiler can neither work the sums out nor drop them.
static volatile Vector operand;
static volatile Vector result;

static double seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static void multiply_and_add(void) {
  const Vector factor = operand;
  Vector sums[kChains];
#pragma GCC unroll 24
  for (int chain = 0; chain < kChains; ++chain) sums[chain] = operand;
  for (int step = 0; step < kSteps; ++step) {
#pragma GCC unroll 24
    for (int chain = 0; chain < kChains; ++chain) sums[chain] += sums[chain] * factor;
  }
#pragma GCC unroll 24
  for (int chain = 0; chain < kChains; ++chain) result = sums[chain];
}

int main(void) {
  operand += 1e-6f;
  double best = 1e9;
  for (int run = 0; run < kRuns; ++run) {
    const double start = seconds();
    multiply_and_add();
    const double spent = seconds() - start;
    if (spent < best) best = spent;
  }
  printf("%.1f\n", 2e-9 * kLanes * kChains * kSteps / best);
  return 0;
}
