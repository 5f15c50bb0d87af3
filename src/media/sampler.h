// Reads a frame as rows of separate components at another size: the first half of every conversion.
//
// Each row is blended from the source's rows first, which needs no shuffles, and then filtered along its length, which
// also takes the components apart. Nothing larger than a row is stored, so the work stays in the first-level cache.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "base/function_ref.h"
#include "media/frame.h"
#include "media/taps.h"

namespace jumar::media {

// Y, U, V or R, G, B, A.
using ComponentRows = std::array<const uint8_t*, 4>;

// The components from `first` to before `end`.
struct ComponentRange {
  int first;
  int end;
};

// Scratch rows for each worker of the shared pool, padded for RowKernels::filter.
class WorkerRows {
 public:
  WorkerRows(int rows, int64_t bytes);
  uint8_t* row(int worker, int index) { return memory_.data() + (worker * rows_ + index) * pitch_; }

 private:
  int64_t rows_;
  int64_t pitch_;
  std::vector<uint8_t> memory_;
};

class Sampler {
 public:
  // The shifts of `grid` say whether the target's samples are shared by two pixels.
  Sampler(const Frame& source, const Axis& across, const Axis& down, Interpolation interpolation, Component grid,
          ComponentRange wanted);

  int64_t width() const { return width_; }

  // `y` counts from the target's first row of samples. Chroma that the source lacks is neutral, and alpha opaque. The
  // rows last until the worker's next call.
  const ComponentRows& rows(int64_t y, int worker);

 private:
  struct PlaneReader {
    int plane;
    SampleTaps down;
    std::vector<int> components;
    int64_t first_byte = 0;  // the part of a row that is used
    int64_t bytes = 0;
    std::vector<ShuffleTables> filters;  // one for each component, or none if the samples are only copied
    bool repeats = false;                // each copied sample is needed twice
  };
  struct alignas(64) Worker {
    ComponentRows rows{};
    std::array<int64_t, 3> held{-1, -1, -1};  // the one source row of each plane that `rows` were made from
  };

  std::vector<PlaneReader> plan(const Axis& across, const Axis& down, Interpolation interpolation, Component grid,
                                ComponentRange wanted) const;
  int64_t longest_row() const;
  void read(const PlaneReader& reader, int64_t y, int worker);

  const kernels::RowKernels& kernels_;
  Frame source_;
  int64_t width_;
  std::vector<PlaneReader> readers_;
  WorkerRows scratch_;
  std::vector<Worker> workers_;
};

// Calls task(row, worker) for each row, on the shared pool if rows of that many pixels are worth it.
void for_each_row(int64_t rows, int64_t pixels, FunctionRef<void(int64_t row, int worker)> task);

}  // namespace jumar::media
