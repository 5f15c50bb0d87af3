#include "kernels/image/interpolate.h"
#include "kernels/reduce/fold.h"

HWY_BEFORE_NAMESPACE();
namespace jumar::kernels::HWY_NAMESPACE {
namespace {

// Items of one float, as in a planar image: a vector holds neighbouring outputs.
void interpolate_elements(Taps taps, int64_t first, int64_t count, const float* from, float* to) {
  const hn::RebindToSigned<FloatTag> index_tag;
  for (int64_t i = 0; i < count; i += kLanes) {
    const int64_t output = std::min(i, count - kLanes);
    Floats sum = splat(0);
    for (int64_t tap = 0, at = first + output; tap < taps.taps; ++tap, at += taps.outputs) {
      const Floats value = hn::GatherIndex(kFloatTag, from, hn::LoadU(index_tag, taps.sources + at));
      sum = hn::MulAdd(value, load(taps.weights + at), sum);
    }
    store(sum, to + output);
  }
}

void interpolate_pairs(Taps taps, int64_t first, int64_t count, Items items, const float* from, float* to) {
  for (int64_t at = first; at < first + count; ++at, to += items.to_pitch) {
    const float* a = from + taps.sources[at] * items.from_pitch;
    const float* b = from + taps.sources[at + taps.outputs] * items.from_pitch;
    const Floats a_weight = splat(taps.weights[at]);
    const Floats b_weight = splat(taps.weights[at + taps.outputs]);
    for_each_vector(items.length, [&](int64_t i, auto lanes) HWY_ATTR {
      lanes.write(hn::MulAdd(lanes.read(b + i), b_weight, lanes.read(a + i) * a_weight), to + i);
    });
  }
}

void interpolate_any(Taps taps, int64_t first, int64_t count, Items items, const float* from, float* to) {
  for (int64_t output = first; output < first + count; ++output, to += items.to_pitch) {
    for_each_vector(items.length, [&](int64_t i, auto lanes) HWY_ATTR {
      Floats sum = splat(0);
      for (int64_t tap = 0, at = output; tap < taps.taps; ++tap, at += taps.outputs) {
        sum = hn::MulAdd(lanes.read(from + taps.sources[at] * items.from_pitch + i), splat(taps.weights[at]), sum);
      }
      lanes.write(sum, to + i);
    });
  }
}

void interpolate(const Taps& taps, int64_t first, int64_t count, const Items& items, const float* from, float* to) {
  if (items.from_pitch == 1 && items.to_pitch == 1 && count >= kLanes) {
    return interpolate_elements(taps, first, count, from, to);
  }
  (taps.taps == 2 ? interpolate_pairs : interpolate_any)(taps, first, count, items, from, to);
}

void sample_plane(Taps taps, bool add, const float* from, float* to) {
  const hn::RebindToSigned<FloatTag> index_tag;
  for_each_vector(taps.outputs, [&](int64_t i, auto lanes) HWY_ATTR {
    Floats sum = add ? lanes.read(to + i) : splat(0);
    for (int64_t tap = 0, at = i; tap < taps.taps; ++tap, at += taps.outputs) {
      const auto sources = hn::LoadU(index_tag, taps.sources + at);
      const auto outside = hn::Lt(sources, hn::Zero(index_tag));
      const Floats value = hn::GatherIndex(kFloatTag, from, hn::IfThenZeroElse(outside, sources));
      sum = hn::MulAdd(hn::IfThenZeroElse(hn::RebindMask(kFloatTag, outside), value), load(taps.weights + at), sum);
    }
    lanes.write(sum, to + i);
  });
}

void sample(const Taps& taps, const Planes& planes, bool add, const float* from, float* to) {
  // The hardware cannot predict scattered reads. When they will touch most of a plane, fetch it in order beforehand.
  constexpr int64_t kCacheLine = 64 / sizeof(float);
  const bool dense = taps.taps * taps.outputs * kCacheLine >= 2 * planes.from_pitch;
  for (int64_t i = 0; i < planes.count; ++i, from += planes.from_pitch, to += planes.to_pitch) {
    for (int64_t at = 0; dense && at < planes.from_pitch; at += kCacheLine) __builtin_prefetch(from + at);
    sample_plane(taps, add, from, to);
  }
}

template <int kVectors, typename Lanes>
HWY_INLINE void sample_channels(Taps taps, int64_t output, int64_t channels, bool add, Lanes lanes, const float* from,
                                float* to) {
  Floats sums[kVectors];
  JUMAR_UNROLL
  for (int v = 0; v < kVectors; ++v) sums[v] = add ? lanes.read(to + v * kLanes) : splat(0);
  for (int64_t tap = 0, at = output; tap < taps.taps; ++tap, at += taps.outputs) {
    if (taps.sources[at] < 0) continue;
    const float* pixel = from + taps.sources[at] * channels;
    JUMAR_UNROLL
    for (int v = 0; v < kVectors; ++v)
      sums[v] = hn::MulAdd(lanes.read(pixel + v * kLanes), splat(taps.weights[at]), sums[v]);
  }
  JUMAR_UNROLL
  for (int v = 0; v < kVectors; ++v) lanes.write(sums[v], to + v * kLanes);
}

void sample_pixels(const Taps& taps, int64_t channels, bool add, const float* from, float* to) {
  int64_t done = 0;
  for (; done + 4 * kLanes <= channels; done += 4 * kLanes) {
    for (int64_t i = 0; i < taps.outputs; ++i) {
      sample_channels<4>(taps, i, channels, add, AllLanes(), from + done, to + i * channels + done);
    }
  }
  for_each_vector(channels - done, [&](int64_t at, auto lanes) HWY_ATTR {
    for (int64_t i = 0; i < taps.outputs; ++i) {
      sample_channels<1>(taps, i, channels, add, lanes, from + done + at, to + i * channels + done + at);
    }
  });
}

constexpr InterpolateKernels kInterpolateKernels{interpolate, sample, sample_pixels};

}  // namespace
}  // namespace jumar::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

JUMAR_EXPORT_KERNELS(InterpolateKernels, kInterpolateKernels)
