// Gaussian and box blur.
#include <cmath>
#include <numeric>

#include "ops/image/pictures.h"

namespace jumar {
namespace {

constexpr std::string_view kGaussianBlur = "ai.jumar.GaussianBlur";
constexpr int kWeightSum = 256;

// In 256ths, as OpenCV has them for 8-bit pictures, so that both give the same bytes.
std::vector<uint16_t> gaussian_weights(int64_t taps, double sigma) {
  require(std::isfinite(sigma) && sigma >= 0, "sigma is {}, but must be positive, or 0 to follow from the size", sigma);
  if (sigma == 0) {
    if (taps == 3) return {64, 128, 64};
    if (taps == 5) return {16, 64, 96, 64, 16};
    if (taps == 7) return {8, 28, 56, 72, 56, 28, 8};
    if (taps == 9) return {4, 13, 30, 51, 60, 51, 30, 13, 4};
    sigma = 0.15 * static_cast<double>(taps) + 0.35;
  }
  const int64_t radius = taps / 2;
  std::vector<double> curve(taps);
  for (int64_t i = 0; i < taps; ++i) curve[i] = std::exp(-0.5 * std::pow(static_cast<double>(i - radius) / sigma, 2));
  const double total = std::accumulate(curve.begin(), curve.end(), 0.0);

  // Each rounding error is carried inwards, and the centre takes what is left.
  std::vector<uint16_t> weights(taps);
  weights[radius] = kWeightSum;
  double carried = 0;
  for (int64_t i = 0; i < radius; ++i) {
    const double exact = curve[i] / total * kWeightSum + carried;
    weights[i] = weights[taps - 1 - i] = static_cast<uint16_t>(std::lrint(exact));
    weights[radius] -= 2 * weights[i];
    carried = exact - weights[i];
  }
  return weights;
}

TensorTypes blur_shape(const Call& call) {
  pictures_in(call.input(0));
  blur_of(call);
  return same_as_input(call);
}

void blur(const Call& call) {
  const Pictures pictures = pictures_in(call.input(0));
  const auto [vertical, horizontal, divisor, border] = blur_of(call);
  const std::span<const uint8_t> input = call.input(0).values<uint8_t>();
  Shape index(4);
  for (uint8_t& result : call.output(0).values<uint8_t>()) {
    int32_t sum = 0;
    for (int64_t i = 0; i < std::ssize(vertical); ++i) {
      const int64_t y = border_index(index[1] + i - std::ssize(vertical) / 2, pictures.height, border);
      for (int64_t j = 0; j < std::ssize(horizontal); ++j) {
        const int64_t x = border_index(index[2] + j - std::ssize(horizontal) / 2, pictures.width, border);
        sum += vertical[i] * horizontal[j] * input[pictures.offset(index[0], y, x) + index[3]];
      }
    }
    result = (sum + divisor / 2) / divisor;
    next_index(index, call.input(0).shape());
  }
}

int64_t blur_operations(const Call& call) {
  const Shape& size = call.attributes().integers("kernel_shape");
  return 2 * (size[0] + size[1]) * call.input(0).count();
}

Operator blur_row(std::string_view name, std::string_view attributes) {
  return {.name = name,
          .types = {DataType::uint8},
          .attributes = attributes,
          .shape = blur_shape,
          .reference = blur,
          .flops = blur_operations};
}

const Registration kGaussian(blur_row(kGaussianBlur, "kernel_shape sigma border=reflect|replicate"));
const Registration kBox(blur_row("ai.jumar.BoxBlur", "kernel_shape border=reflect|replicate"));

}  // namespace

Blur blur_of(const Call& call) {
  const Attributes& attributes = call.attributes();
  const Shape& size = attributes.integers("kernel_shape");
  const auto is_valid = [](int64_t taps) { return taps % 2 == 1 && taps <= kLongestBlur; };
  require(size.size() == 2 && is_valid(size[0]) && is_valid(size[1]),
          "kernel_shape is {}, but must be two odd numbers from 1 to {}", size, kLongestBlur);
  const Border border = attributes.text("border", "reflect") == "reflect" ? Border::reflect : Border::replicate;
  if (call.node().op != kGaussianBlur) {
    return {std::vector<uint16_t>(size[0], 1), std::vector<uint16_t>(size[1], 1),
            static_cast<int32_t>(size[0] * size[1]), border};
  }
  const float sigma = attributes.real("sigma", 0);
  return {gaussian_weights(size[0], sigma), gaussian_weights(size[1], sigma), kWeightSum * kWeightSum, border};
}

}  // namespace jumar
