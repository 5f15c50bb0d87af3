#include "backends/weight_store.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/file.h"
#include "base/memory.h"

namespace jumar {
namespace {

// Weights are carved from slabs in the order of their use, so that small layers share huge pages too. Slabs double
// from the smallest to the largest, which keeps a small model small.
constexpr size_t kSmallestSlab = size_t{64} << 10;
constexpr size_t kLargestSlab = size_t{32} << 20;

}  // namespace

std::shared_ptr<const std::byte> WeightStore::pack(const Tensor& source, const std::string& layout, size_t bytes,
                                                   FunctionRef<void(std::byte*)> fill) {
  const auto [position, is_new] = entries_.try_emplace({source.data(), to_string(source.type()) + layout});
  Entry& entry = position->second;
  if (auto packed = entry.packed.lock()) return packed;
  entry.source = source;
  bytes = round_up(static_cast<int64_t>(std::max<size_t>(bytes, 1)), kAlignment);
  if (is_new) bytes_ += bytes;
  if (measure_only_) return nullptr;
  const std::shared_ptr<std::byte> packed = carve(bytes);
  fill(packed.get());
  MappedFile::release({source.data(), source.bytes()});
  entry.packed = packed;
  return packed;
}

std::shared_ptr<std::byte> WeightStore::carve(size_t bytes) {
  spare_ = spare_.subspan(std::min(spare_.size(), -reinterpret_cast<uintptr_t>(spare_.data()) % kAlignment));
  if (spare_.size() < bytes) {
    const size_t size = std::max(bytes, std::clamp(2 * bytes_, kSmallestSlab, kLargestSlab));
    slab_ = allocate(size);
    spare_ = {slab_.get(), size};
  }
  std::byte* start = spare_.data();
  spare_ = spare_.subspan(bytes);
  // With a count of its own, so that each piece expires with its last plan.
  return {start, [slab = slab_](std::byte*) mutable { slab.reset(); }};
}

void WeightStore::forget_unused() {
  std::erase_if(entries_, [](const auto& entry) { return entry.second.packed.expired(); });
}

}  // namespace jumar
