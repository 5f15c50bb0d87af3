#include "ops/nn/window.h"

#include <algorithm>

#include "base/arithmetic.h"

namespace jumar {
namespace {

// Keeps every product of two window numbers within 64 bits.
constexpr int64_t kLargest = int64_t{1} << 30;

void check_list(std::string_view name, const Shape& list, int64_t length, int64_t lowest) {
  require(std::ssize(list) == length, "'{}' is {}, but must have {} entries", name, list, length);
  for (const int64_t value : list) {
    require(lowest <= value && value <= kLargest, "'{}' is {}, but each entry must be from {} to 2^30", name, list,
            lowest);
  }
}

Shape read_list(const Attributes& attributes, std::string_view name, int64_t length, int64_t lowest) {
  Shape list = attributes.integers(name, {});
  if (list.empty()) list.assign(length, lowest);
  check_list(name, list, length, lowest);
  return list;
}

}  // namespace

Window resolve_window(const Attributes& attributes, Shape input, Shape kernel) {
  const int64_t rank = std::ssize(input);
  check_list("kernel_shape", kernel, rank, 1);
  const Shape pads = read_list(attributes, "pads", 2 * rank, 0);
  Window window{.input = std::move(input),
                .kernel = std::move(kernel),
                .strides = read_list(attributes, "strides", rank, 1),
                .dilations = read_list(attributes, "dilations", rank, 1),
                .pads_begin = Shape(pads.begin(), pads.begin() + rank),
                .pads_end = Shape(pads.begin() + rank, pads.end())};
  const std::string_view auto_pad = attributes.text("auto_pad", "NOTSET");

  for (int64_t axis = 0; axis < rank; ++axis) {
    const int64_t size = window.input[axis];
    const int64_t stride = window.strides[axis];
    const int64_t reach = (window.kernel[axis] - 1) * window.dilations[axis] + 1;
    int64_t& begin = window.pads_begin[axis];
    int64_t& end = window.pads_end[axis];
    if (auto_pad == "VALID") {
      begin = end = 0;
    } else if (auto_pad.starts_with("SAME")) {
      const int64_t total = std::max<int64_t>(0, (divide_up(size, stride) - 1) * stride + reach - size);
      begin = auto_pad == "SAME_UPPER" ? total / 2 : total - total / 2;
      end = total - begin;
    }

    const bool ceil_mode = attributes.flag("ceil_mode");
    const int64_t room = size + begin + end - reach + (ceil_mode ? stride - 1 : 0);
    require(room >= 0, "the window {} is larger than the padded input {}", window.kernel, window.input);
    int64_t positions = room / stride + 1;
    // Rounding up never adds a window that starts beyond the input.
    if (ceil_mode && positions > 1 && (positions - 1) * stride >= size + begin) --positions;
    window.output.push_back(positions);
  }
  return window;
}

}  // namespace jumar
