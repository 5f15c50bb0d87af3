// A thread runs BODY for LANES neighbours among COUNT elements, from `index` on.
#include "common.cuh"

KERNEL(map) {
  const int index = (blockIdx.x * THREADS + threadIdx.x) * LANES;
  await_predecessor();
  if (index >= COUNT) return;
  BODY
}
