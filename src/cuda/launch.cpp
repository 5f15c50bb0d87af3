#include "cuda/launch.h"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "base/text.h"

namespace jumar::cuda {
namespace {

struct MergedAxis {
  int64_t size;
  int64_t stride;
};

// As few as give the same offsets, with the last one first.
std::vector<MergedAxis> merge_axes(const Shape& sizes, const Shape& strides) {
  std::vector<MergedAxis> axes;
  for (int64_t axis = std::ssize(sizes) - 1; axis >= 0; --axis) {
    if (sizes[axis] == 1) continue;
    if (!axes.empty() && strides[axis] == axes.back().stride * axes.back().size) {
      axes.back().size *= sizes[axis];
    } else {
      axes.push_back({sizes[axis], strides[axis]});
    }
  }
  return axes;
}

void check_reach(int64_t elements) {
  if (std::abs(elements) > INT32_MAX) fail(ErrorKind::unsupported, "a tensor on a GPU must have below 2^31 elements");
}

}  // namespace

View::View(const Operand& operand, const TensorType& type)
    : data(operand.data), element(type.element), sizes(type.shape), strides(type.shape) {
  if (sizes.empty()) return;
  strides.back() = operand.pitch;
  strides = operand.strides != nullptr ? Shape(operand.strides, operand.strides + sizes.size()) : strides_of(strides);
  int64_t last = 0;
  for (size_t axis = 0; axis < sizes.size(); ++axis) last += (sizes[axis] - 1) * strides[axis];
  check_reach(last);
}

View View::broadcast_to(const Shape& shape) const {
  View view(data, element, shape, Shape(shape.size()));
  for (size_t back = 1; back <= std::min(sizes.size(), shape.size()); ++back) {
    if (sizes[sizes.size() - back] != 1) view.strides[shape.size() - back] = strides[sizes.size() - back];
  }
  return view;
}

void View::narrow(int64_t axis, int64_t start, int64_t count, int64_t step) {
  data = static_cast<const std::byte*>(data) + start * strides[axis] * static_cast<int64_t>(size_of(element));
  sizes[axis] = count;
  strides[axis] *= step;
}

bool View::has_vectors(int64_t lanes) const {
  const std::vector<MergedAxis> axes = merge_axes(sizes, strides);
  if (axes.empty() || axes[0].stride != 1 || axes[0].size % lanes != 0) return false;
  const auto keeps_alignment = [&](const MergedAxis& axis) { return axis.stride % lanes == 0; };
  return is_aligned(data, lanes * size_of(element)) && std::all_of(axes.begin() + 1, axes.end(), keeps_alignment);
}

bool is_aligned(const void* address, size_t bytes) { return reinterpret_cast<uintptr_t>(address) % bytes == 0; }

std::string type_name(DataType element) { return element == DataType::boolean ? "boolean" : to_string(element); }

std::string literal(float value) { return fmt::format("__uint_as_float({:#x}U)", std::bit_cast<uint32_t>(value)); }

void Launch::define(std::string_view name, std::string_view text) {
  definitions_ += fmt::format("#define {} {}\n", name, text);
}

std::string Launch::size(int64_t value) {
  check_reach(value);
  if (!sizes_vary_ || value == 0 || value == 1) return fmt::format("({})", value);
  sizes_.push_back(static_cast<int32_t>(value));
  return fmt::format("arguments.sizes[{}]", sizes_.size() - 1);
}

std::string Launch::number(float value) {
  sizes_.push_back(std::bit_cast<int32_t>(value));
  return fmt::format("__uint_as_float(arguments.sizes[{}])", sizes_.size() - 1);
}

std::string Launch::pointer(const void* address, DataType element) {
  pointers_.push_back(address);
  return fmt::format("(({}*)arguments.pointers[{}])", type_name(element), pointers_.size() - 1);
}

std::string Launch::offset(const Shape& sizes, const Shape& strides, std::string_view index) {
  const std::vector<MergedAxis> axes = merge_axes(sizes, strides);
  std::vector<std::string> terms;
  int64_t inner = 1;
  for (const MergedAxis& axis : axes) {
    if (axis.stride != 0) {
      std::string position = fmt::format("(unsigned)({}) / {}", index, size(inner));
      if (&axis != &axes.back()) position += " % " + size(axis.size);
      terms.push_back(fmt::format("(int)({}) * {}", position, size(axis.stride)));
    }
    inner *= axis.size;
  }
  return terms.empty() ? "0" : "(" + join(terms, " + ") + ")";
}

std::string Launch::element(const View& view, std::string_view index) {
  const std::string start = pointer(view.data, view.element);
  return fmt::format("{}[{}]", start, offset(view.sizes, view.strides, index));
}

std::string Launch::source() const {
  return fmt::format("#define THREADS {}\n#define POINTERS {}\n#define SIZES {}\n{}#include \"{}.cuh\"\n", threads,
                     pointers_.size(), sizes_.size() / 2 * 2 + 2, definitions_, kernel_);
}

std::vector<std::byte> Launch::arguments() const {
  const size_t pointer_bytes = pointers_.size() * sizeof(void*);
  std::vector<std::byte> bytes(pointer_bytes + (sizes_.size() / 2 * 2 + 2) * sizeof(int32_t));
  std::ranges::copy(std::as_bytes(std::span(pointers_)), bytes.data());
  std::ranges::copy(std::as_bytes(std::span(sizes_)), bytes.data() + pointer_bytes);
  return bytes;
}

}  // namespace jumar::cuda
