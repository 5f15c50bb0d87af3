#include "media/sampler.h"

#include <algorithm>
#include <cstring>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/thread_pool.h"

namespace jumar::media {
namespace {

// A worker's scratch rows: the result for each component, the bytes of a pixel taken apart, and the blended rows.
constexpr int kFirstSplitRow = 4;
constexpr int kFirstBlendedRow = 8;
constexpr int kScratchRows = 11;

}  // namespace

WorkerRows::WorkerRows(int rows, int64_t bytes)
    : rows_(rows),
      pitch_(round_up(bytes, kAlignment) + kAlignment),
      memory_(ThreadPool::shared().size() * rows * pitch_) {}

Sampler::Sampler(const Frame& source, const Axis& across, const Axis& down, Interpolation interpolation, Component grid,
                 ComponentRange wanted)
    : kernels_(kernels::row_kernels(default_isa())),
      source_(source),
      width_(((across.target_first + across.target_count - 1) >> grid.shift_x) - (across.target_first >> grid.shift_x) +
             1),
      readers_(plan(across, down, interpolation, grid, wanted)),
      scratch_(kScratchRows, longest_row()),
      workers_(ThreadPool::shared().size()) {
  for (int component = info(source.format).count; component < wanted.end; ++component) {
    uint8_t* constant = scratch_.row(0, component);
    std::memset(constant, component == 3 ? 255 : 128, width_);
    for (Worker& worker : workers_) worker.rows[component] = constant;
  }
}

std::vector<Sampler::PlaneReader> Sampler::plan(const Axis& across, const Axis& down, Interpolation interpolation,
                                                Component grid, ComponentRange wanted) const {
  const FormatInfo& format = info(source_.format);
  std::vector<PlaneReader> readers;
  for (int index = wanted.first; index < std::min(wanted.end, format.count); ++index) {
    const Component& component = format.components[index];
    if (readers.empty() || readers.back().plane != component.plane) {
      readers.push_back({component.plane, SampleTaps(down, interpolation, component.shift_y, grid.shift_y)});
    }
    readers.back().components.push_back(index);
  }

  for (PlaneReader& reader : readers) {
    // Only packed 4:2:2 has samples of two widths in one plane.
    const Component& front = format.components[reader.components.front()];
    const Component& back = format.components[reader.components.back()];
    std::vector<SampleTaps> taps{{across, interpolation, front.shift_x, grid.shift_x}};
    if (back.shift_x != front.shift_x) taps.emplace_back(across, interpolation, back.shift_x, grid.shift_x);
    reader.first_byte = std::min(taps.front().begin() * front.step, taps.back().begin() * back.step);
    reader.bytes = std::max(taps.front().end() * front.step, taps.back().end() * back.step) - reader.first_byte;

    reader.repeats = !taps[0].copies(0);
    if (taps.size() == 1 && (!reader.repeats || taps[0].copies(1))) continue;
    for (const int index : reader.components) {
      const Component& component = format.components[index];
      reader.filters.emplace_back(index == 0 ? taps.front() : taps.back(), component.offset - reader.first_byte,
                                  component.step, kernels_.blocks);
    }
  }
  return readers;
}

int64_t Sampler::longest_row() const {
  int64_t bytes = width_;
  for (const PlaneReader& reader : readers_) bytes = std::max(bytes, reader.bytes);
  return bytes;
}

const ComponentRows& Sampler::rows(int64_t y, int worker) {
  for (const PlaneReader& reader : readers_) {
    const int64_t only_row = reader.down.count(y) == 1 ? reader.down.first(y) : -1;
    int64_t& held = workers_[worker].held[reader.plane];
    if (only_row < 0 || only_row != held) read(reader, y, worker);
    held = only_row;
  }
  return workers_[worker].rows;
}

void Sampler::read(const PlaneReader& reader, int64_t y, int worker) {
  const uint8_t* row = source_.row(reader.plane, reader.down.first(y)) + reader.first_byte;
  uint8_t* blended = scratch_.row(worker, kFirstBlendedRow + reader.plane);
  if (reader.down.count(y) > 1) {
    const int64_t stride = source_.planes[reader.plane].stride;
    const int64_t ahead = reader.down.first(std::min(y + 1, reader.down.size() - 1)) - reader.down.first(y);
    kernels_.blend(row, stride, reader.down.weights(y), reader.down.count(y), reader.bytes, ahead * stride, blended);
    row = blended;
  }

  ComponentRows& results = workers_[worker].rows;
  if (!reader.filters.empty()) {
    if (row != blended) std::memcpy(blended, row, reader.bytes);  // the last window would pass the frame's end
    for (size_t index = 0; index < reader.filters.size(); ++index) {
      uint8_t* result = scratch_.row(worker, reader.components[index]);
      kernels_.filter(reader.filters[index].filter(), blended, width_, result);
      results[reader.components[index]] = result;
    }
    return;
  }

  // A plane with several bytes to a sample is the only such plane of its frame, so the split rows are its own.
  const auto& components = info(source_.format).components;
  const int ways = components[reader.components[0]].step;
  const int64_t samples = reader.bytes / ways;
  std::array<uint8_t*, 4> parts{};
  for (int way = 0; way < ways; ++way) parts[way] = scratch_.row(worker, kFirstSplitRow + way);
  if (ways > 1) kernels_.split(row, ways, samples, parts.data());
  for (const int component : reader.components) {
    results[component] = ways > 1 ? parts[components[component].offset] : row;
    if (!reader.repeats) continue;
    const uint8_t* twice[] = {results[component], results[component]};
    kernels_.merge(twice, 2, samples, scratch_.row(worker, component));
    results[component] = scratch_.row(worker, component);
  }
}

void for_each_row(int64_t rows, int64_t pixels, FunctionRef<void(int64_t row, int worker)> task) {
  // Some 30 microseconds of work, which is about what waking a worker takes.
  constexpr int64_t kPiecePixels = 1 << 16;
  const int64_t piece = divide_up(kPiecePixels, pixels);
  ThreadPool::shared().parallel_for(divide_up(rows, piece), [&](int64_t index, int worker) {
    for (int64_t row = index * piece; row < std::min(rows, (index + 1) * piece); ++row) task(row, worker);
  });
}

}  // namespace jumar::media
