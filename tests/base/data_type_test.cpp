#include "base/data_type.h"

#include <gtest/gtest.h>

#include <cmath>

#include "base/tensor.h"

namespace jumar {
namespace {

TEST(Float16, EveryValueComesBackAndTiesGoToEven) {
  for (uint16_t bits = 0; bits < 0x7bff; ++bits) {
    const float value = Float16{bits}.to_float();
    const float midway = (value + Float16{static_cast<uint16_t>(bits + 1)}.to_float()) / 2;
    ASSERT_EQ(Float16::from(-value).bits, bits | 0x8000);
    ASSERT_EQ(Float16::from(midway).bits, bits + bits % 2);
    ASSERT_EQ(Float16::from(std::nextafter(midway, INFINITY)).bits, bits + 1);
  }
}

TEST(Float16, KnownValues) {
  EXPECT_EQ(Float16::from(1).bits, 0x3c00);
  EXPECT_EQ(Float16::from(0x1p-24F).bits, 1);
  EXPECT_EQ(Float16::from(65519).bits, 0x7bff);
  EXPECT_EQ(Float16::from(65520).bits, 0x7c00);
  EXPECT_TRUE(std::isnan(Float16::from(NAN).to_float()));
  EXPECT_EQ(BFloat16::from(1.00390625F).bits, 0x3f80);
  EXPECT_TRUE(std::isnan(BFloat16::from(NAN).to_float()));
}

TEST(Conversion, OutOfRangeFloatsAreDefined) {
  const Tensor floats = Tensor::of<float>({4}, {NAN, 1e30F, -1e30F, -2.7F});
  EXPECT_EQ(floats.to_vector<int64_t>(), (Shape{0, INT64_MAX, INT64_MIN, -2}));
}

TEST(Tensor, RefusesAbsurdShapes) {
  EXPECT_THROW(Tensor({DataType::float32, {2, -1}}), Error);
  EXPECT_THROW(Tensor({DataType::float32, {INT64_MAX, 2, 0}}), Error);
}

}  // namespace
}  // namespace jumar
