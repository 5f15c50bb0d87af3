// Softmax, or with IS_LOGARITHMIC LogSoftmax.
#include "lines.cuh"

KERNEL(softmax) {
  const Line line(arguments);
  const float peak = line.peak();
  const float total = line.sum([&](float x) { return expf(x - peak); });
  line.for_each_position([&](int slot, int position) {
    const float x = line.at(slot, position) - peak;
    OUTPUT(line.number, position) = IS_LOGARITHMIC ? x - logf(total) : expf(x) / total;
  });
}
