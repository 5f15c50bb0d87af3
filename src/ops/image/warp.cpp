// The operators that sample a picture bilinearly onto another: Letterbox and WarpAffine.
#include <cmath>

#include "ops/image/bilinear.h"
#include "ops/image/pictures.h"

namespace jumar {
namespace {

constexpr std::string_view kLetterboxName = "ai.jumar.Letterbox";

TensorTypes resampled_shape(const Call& call) {
  const Pictures input = pictures_in(call.input(0));
  const Shape& size = call.attributes().integers("size");
  require(size.size() == 2, "size must be [height,width], but is {}", size);
  const int64_t value = call.attributes().integer("value", 0);
  require(0 <= value && value <= UINT8_MAX, "value is {}, but must be from 0 to 255", value);
  const TensorType type{DataType::uint8, {input.count, size[0], size[1], input.channels}};
  pictures_in(Tensor::placeholder(type));
  return {type};
}

// `position(picture, y, x)` says where each output pixel comes from.
template <typename Locate>
void resample(const Call& call, const Locate& position) {
  const Pictures input = pictures_in(call.input(0));
  const std::span<const uint8_t> pixels = call.input(0).values<uint8_t>();
  const int32_t outside = outside_value(call);
  Shape index(4);
  for (uint8_t& result : call.output(0).values<uint8_t>()) {
    const Warp::Position from = position(index[0], index[1], index[2]);
    result = sample_bilinear(from.x, from.y, [&](int64_t x, int64_t y) -> int32_t {
      const bool is_inside = 0 <= x && x < input.width && 0 <= y && y < input.height;
      return is_inside ? pixels[input.offset(index[0], y, x) + index[3]] : outside;
    });
    next_index(index, call.output(0).shape());
  }
}

void letterbox(const Call& call) {
  const Pictures input = pictures_in(call.input(0));
  const Placement place = letterbox_placement(input, pictures_in(call.output(0)));
  resample(call, [&](int64_t, int64_t y, int64_t x) -> Warp::Position {
    y -= place.top;
    x -= place.left;
    if (y < 0 || y >= place.height || x < 0 || x >= place.width) return {-kPixelStep, -kPixelStep};
    return {resized_position(x, input.width, place.width), resized_position(y, input.height, place.height)};
  });
}

TensorTypes warp_shape(const Call& call) {
  TensorTypes types = resampled_shape(call);
  const Tensor& matrix = call.input(1);
  const Shape each = {call.input(0).dim(0), 2, 3};
  require(matrix.element() == DataType::float32 && (matrix.shape() == Shape{2, 3} || matrix.shape() == each),
          "its matrix is {}, but must be float32[2,3] or float32{}", matrix.type(), each);
  call.attributes().flag("inverse");
  return types;
}

void warp_affine(const Call& call) {
  const std::span<const float> matrices = call.input(1).values<float>();
  std::vector<Warp> warps;
  warps.reserve(matrices.size() / 6);
  for (size_t at = 0; at < matrices.size(); at += 6)
    warps.emplace_back(&matrices[at], call.attributes().flag("inverse"));
  resample(call, [&](int64_t picture, int64_t y, int64_t x) -> Warp::Position {
    const Warp& warp = warps[picture % std::ssize(warps)];
    return {warp.column_part(x).x + warp.row_part(y).x, warp.column_part(x).y + warp.row_part(y).y};
  });
}

// The bound, half a million pixels, keeps the sum of two in range.
int32_t to_position(double pixels) {
  constexpr double kBound = 1 << 29;
  return static_cast<int32_t>(std::lrint(std::clamp(pixels * kPixelStep, -kBound, kBound)));
}

int64_t sampling_operations(const Call& call) { return 9 * call.output(0).count(); }

const Registration kLetterbox({.name = kLetterboxName,
                               .types = {DataType::uint8},
                               .attributes = "size value",
                               .shape = resampled_shape,
                               .reference = letterbox,
                               .flops = sampling_operations});

const Registration kWarpAffine({.name = "ai.jumar.WarpAffine",
                                .inputs = {2},
                                .types = {DataType::uint8},
                                .attributes = "size value inverse",
                                .shape = warp_shape,
                                .reference = warp_affine,
                                .flops = sampling_operations});

}  // namespace

uint8_t outside_value(const Call& call) {
  constexpr int64_t kYoloGrey = 114;
  return call.attributes().integer("value", call.node().op == kLetterboxName ? kYoloGrey : 0);
}

Placement letterbox_placement(const Pictures& input, const Pictures& output) {
  const auto ratio = [](int64_t a, int64_t b) { return static_cast<double>(a) / static_cast<double>(b); };
  const double scale = std::min(ratio(output.height, input.height), ratio(output.width, input.width));
  const int64_t height = std::max(1L, std::lrint(static_cast<double>(input.height) * scale));
  const int64_t width = std::max(1L, std::lrint(static_cast<double>(input.width) * scale));
  return {(output.height - height) / 2, (output.width - width) / 2, height, width};
}

Warp::Warp(const float* matrix, bool is_inverse) {
  require(std::all_of(matrix, matrix + 6, [](float value) { return std::isfinite(value); }),
          "its matrix has a number that is not finite");
  std::copy_n(matrix, 6, inverse_.begin());
  if (is_inverse) return;
  const auto [a, b, c, d, e, f] = inverse_;
  const double determinant = a * e - b * d;
  require(determinant != 0, "its matrix has no inverse");
  inverse_ = {e, -b, b * f - c * e, -d, a, c * d - a * f};
  for (double& value : inverse_) value /= determinant;
}

Warp::Position Warp::column_part(int64_t x) const {
  const auto column = static_cast<double>(x);
  return {to_position(inverse_[0] * column), to_position(inverse_[3] * column)};
}

Warp::Position Warp::row_part(int64_t y) const {
  const auto row = static_cast<double>(y);
  return {to_position(inverse_[1] * row + inverse_[2]), to_position(inverse_[4] * row + inverse_[5])};
}

}  // namespace jumar
