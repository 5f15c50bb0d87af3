// The operators that put elements in order: TopK and Unique.
#include <algorithm>
#include <bit>
#include <numeric>

#include "ops/elementwise/engine.h"
#include "ops/tensor/arguments.h"
#include "ops/tensor/copy.h"

namespace jumar {
namespace {

// Unsigned keys that order as the elements do, so that one sort serves every type. All NaNs are one key, the highest.
std::vector<uint64_t> sort_keys(const Tensor& data) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if (kFloats.contains(data.element())) {
    std::vector<uint64_t> keys;
    keys.reserve(data.count());
    for (const double x : data.to_vector<double>()) {
      const auto bits = std::bit_cast<uint64_t>(x);
      keys.push_back(is_nan(x) ? UINT64_MAX : x < 0 ? ~bits : bits | kSign);
    }
    return keys;
  }
  std::vector<uint64_t> keys = data.to_vector<uint64_t>();
  if (kSigned.contains(data.element())) {
    for (uint64_t& key : keys) key ^= kSign;
  }
  return keys;
}

TensorTypes top_k_shape(const Call& call) {
  require_single(call, 1, kIndexTypes);
  require(call.has_input(1) != call.attributes().has("k"),
          "it needs 'k' as input 1 or, up to opset 9, as an attribute");
  const int64_t axis = axis_of(call, -1);
  const int64_t k = call.has_input(1) ? call.value(1).to_integer() : call.attributes().integer("k");
  Shape shape = call.input(0).shape();
  require(0 <= k && k <= shape[axis], "k is {}, but axis {} has {} elements", k, axis, shape[axis]);
  shape[axis] = k;
  return {{call.input(0).element(), shape}, {DataType::int64, shape}};
}

// Of equal elements, the one with the lower index comes first. The result is sorted even when it need not be.
void top_k(const Call& call) {
  const Tensor& data = call.input(0);
  const int64_t axis = axis_of(call, -1);
  const int64_t size = data.dim(axis);
  const int64_t k = call.output(0).dim(axis);
  const int64_t inner = element_count(data.shape(), axis + 1, data.rank());
  const bool largest = call.attributes().flag("largest", true);
  const std::vector<uint64_t> keys = sort_keys(data);
  const std::span<int64_t> indices = call.output(1).values<int64_t>();
  std::vector<std::pair<uint64_t, int64_t>> ranking(size);
  for (int64_t line = 0; line < data.count() / size; ++line) {
    const auto offset = [&](int64_t i, int64_t length) { return (line / inner * length + i) * inner + line % inner; };
    const int64_t first = offset(0, size);
    for (int64_t i = 0; i < size; ++i) ranking[i] = {largest ? ~keys[first + i * inner] : keys[first + i * inner], i};
    std::partial_sort(ranking.begin(), ranking.begin() + k, ranking.end());
    for (int64_t i = 0; i < k; ++i) {
      indices[offset(i, k)] = ranking[i].second;
      copy_run(data, offset(ranking[i].second, size), call.output(0), offset(i, k));
    }
  }
}

const Registration kTopK({
    .name = "TopK",
    .inputs = {1, 2},
    .outputs = {1, 2},
    .types = kNumbers,
    .attributes = "axis k largest sorted",
    .shape = top_k_shape,
    .reference = top_k,
});

struct EqualSlices {
  Shape first_of;  // for each slice along the axis, the position of the first that equals it
  Shape firsts;    // those positions, once each, in ascending order of their slices
};

EqualSlices find_equal_slices(const Tensor& data, int64_t axis) {
  Shape axis_first = all_axes(data.rank());
  std::erase(axis_first, axis);
  axis_first.insert(axis_first.begin(), axis);
  const Tensor slices = transposed(data, axis_first);
  const std::vector<uint64_t> keys = sort_keys(slices);
  const int64_t length = element_count(slices.shape(), 1, slices.rank());
  const auto before = [&](int64_t a, int64_t b) {
    const auto slice = [&](int64_t position) { return keys.begin() + position * length; };
    return std::lexicographical_compare(slice(a), slice(a + 1), slice(b), slice(b + 1));
  };
  Shape order(slices.dim(0));
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(), before);
  Shape first_of(order.size());
  Shape firsts;
  for (const int64_t position : order) {
    if (firsts.empty() || before(firsts.back(), position)) firsts.push_back(position);
    first_of[position] = firsts.back();
  }
  return {first_of, firsts};
}

void unique(const Call& call) {
  const bool flat = !call.attributes().has("axis");
  const Tensor data = flat ? call.input(0).reshaped({call.input(0).count()}) : call.input(0);
  const int64_t axis = flat ? 0 : axis_of(call, 0);
  auto [inverse, firsts] = find_equal_slices(data, axis);
  if (!call.attributes().flag("sorted", true)) std::sort(firsts.begin(), firsts.end());

  Shape place_of_first(inverse.size());
  for (int64_t place = 0; place < std::ssize(firsts); ++place) place_of_first[firsts[place]] = place;
  Shape counts(firsts.size());
  for (int64_t& entry : inverse) {
    entry = place_of_first[entry];
    ++counts[entry];
  }
  call.output(0) = take(data, axis, firsts);
  call.output(1) = Tensor::list(firsts);
  call.output(2) = Tensor::list(inverse);
  call.output(3) = Tensor::list(counts);
}

const Registration kUnique({.name = "Unique", .outputs = {1, 4}, .attributes = "axis sorted", .reference = unique});

}  // namespace
}  // namespace jumar
