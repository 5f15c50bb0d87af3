// Depthwise convolution and pooling. A thread has LANES channels of one output pixel.
#include "epilogue.cuh"
#include "window.cuh"

enum class Fold { filter, maximum, average, padded_average };

KERNEL(channelwise) {
  const unsigned index = (blockIdx.x * THREADS + threadIdx.x) * LANES;
  const int channel = index % CHANNELS;
  const int pixel = index / CHANNELS;
  const Window window(arguments, pixel);
  // So many taps are loaded together.
  constexpr int kBatch = TAPS <= 25 ? TAPS : 8;
  Lanes<float, LANES> weights[kBatch];
  const auto load_weights = [&](int first) {
#ifdef WEIGHTS
    UNROLLED for (int tap = 0; tap < kBatch; ++tap) {
      if (first + tap < TAPS) weights[tap] = lanes_at<LANES>(WEIGHTS[(first + tap) * CHANNELS + channel]);
    }
#endif
  };
  load_weights(0);
#ifdef BIAS
  if (pixel == 0) prefetch(BIAS + channel);
#endif
  await_predecessor();
  if (pixel >= PIXELS) return;

  const Epilogue epilogue(arguments, pixel, channel);
  Lanes<float, LANES> nothing;
  UNROLLED for (float& lane : nothing.at) lane = FOLD == Fold::maximum ? -INFINITE : 0;
  Lanes<float, LANES> total = nothing;
  int count = 0;
  for (int first = 0; first < TAPS; first += kBatch) {
    if (first > 0) load_weights(first);
    Lanes<float, LANES> inputs[kBatch];
    UNROLLED for (int tap = 0; tap < kBatch; ++tap) {
      int source;
      const bool is_inside = window.find(arguments, first + tap, source) && first + tap < TAPS;
      inputs[tap] = nothing;
      if (is_inside) inputs[tap] = lanes_at<LANES>(INPUT[source * INPUT_PITCH + channel]);
      count += is_inside;
    }
    UNROLLED for (int tap = 0; tap < kBatch; ++tap) {
      UNROLLED for (int lane = 0; lane < LANES && first + tap < TAPS; ++lane) {
        const float x = inputs[tap].at[lane];
        float& sum = total.at[lane];
        sum = FOLD == Fold::filter    ? fmaf(x, weights[tap].at[lane], sum)
              : FOLD == Fold::maximum ? larger(sum, x)
                                      : sum + x;
      }
    }
  }
  if ((FOLD == Fold::average || FOLD == Fold::padded_average) && count > 0) {
    UNROLLED for (float& lane : total.at) lane /= FOLD == Fold::average ? count : window.padded_taps(arguments);
  }
  epilogue.store(arguments, pixel, channel, total);
}
