// The layer, RMS, instance and group normalisations.
#include "lines.cuh"

KERNEL(normalize) {
  const Line line(arguments);
  // Asked for now, so that they arrive during the sums.
  float scales[HELD + 1];
  float biases[HELD + 1];
  const auto load_parameters = [&](int slot, int position) {
    scales[slot] = SCALE(line.number, position);
    biases[slot] = BIAS(line.number, position);
  };
  if constexpr (HELD > 0) line.for_each_position(load_parameters);
  const float mean = IS_CENTERED ? line.sum([](float x) { return x; }) / LENGTH : 0;
  const float factor = 1 / sqrtf(line.sum([&](float x) { return (x - mean) * (x - mean); }) / LENGTH + EPSILON);
  line.for_each_position([&](int slot, int position) {
    if constexpr (HELD == 0) load_parameters(slot, position);
    OUTPUT(line.number, position) = fmaf((line.at(slot, position) - mean) * factor, scales[slot], biases[slot]);
  });
}
