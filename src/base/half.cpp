#include "base/half.h"

#include <bit>

namespace jumar {
namespace {

constexpr uint32_t kInfinity = 0x7f800000;
constexpr uint32_t kExponentShift = (127 - 15) << 23;  // between the two formats' biases

}  // namespace

Float16 Float16::from(float value) {
  const auto all = std::bit_cast<uint32_t>(value);
  const uint32_t magnitude = all & 0x7fffffff;
  uint32_t result = 0;
  if (magnitude >= std::bit_cast<uint32_t>(65536.0F)) {
    result = magnitude > kInfinity ? 0x7e00 : 0x7c00;
  } else if (magnitude < std::bit_cast<uint32_t>(0x1p-14F)) {
    // Floats near 0.5 are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
    result = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) - std::bit_cast<uint32_t>(0.5F);
  } else {
    result = (magnitude - kExponentShift + 0xfff + ((magnitude >> 13) & 1)) >> 13;
  }
  return {static_cast<uint16_t>(((all >> 16) & 0x8000) | result)};
}

float Float16::to_float() const {
  const uint32_t magnitude = bits & 0x7fffU;
  uint32_t result = 0;
  if (magnitude >= 0x7c00) {
    result = kInfinity | (magnitude << 13);
  } else if (magnitude < 0x0400) {
    result = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  } else {
    result = (magnitude << 13) + kExponentShift;
  }
  return std::bit_cast<float>(((bits & 0x8000U) << 16) | result);
}

BFloat16 BFloat16::from(float value) {
  const auto all = std::bit_cast<uint32_t>(value);
  if ((all & 0x7fffffff) > kInfinity) return {static_cast<uint16_t>((all >> 16) | 0x40)};
  return {static_cast<uint16_t>((all + 0x7fff + ((all >> 16) & 1)) >> 16)};
}

float BFloat16::to_float() const { return std::bit_cast<float>(static_cast<uint32_t>(bits) << 16); }

}  // namespace jumar
