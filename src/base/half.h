// The two 16-bit floating-point types, as storage. Conversion from float rounds to nearest, ties to even.
#pragma once

#include <cstdint>

namespace jumar {

struct Float16 {
  uint16_t bits;

  static Float16 from(float value);
  float to_float() const;
};

struct BFloat16 {
  uint16_t bits;

  static BFloat16 from(float value);
  float to_float() const;
};

}  // namespace jumar
