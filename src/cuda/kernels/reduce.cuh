// The Reduce operators: RESULT of the `total` that COMBINE makes from each element's TERM.
#include "lines.cuh"

KERNEL(reduce) {
  const Line line(arguments);
  float peak = NEEDS_PEAK ? line.peak() : 0;
  if (!(fabsf(peak) < INFINITE)) peak = 0;
  const float total = line.fold(START, [&](float x) { return TERM; }, [](float a, float b) { return COMBINE; });
  if (line.is_leader()) OUTPUT(line.number, 0) = RESULT;
}
