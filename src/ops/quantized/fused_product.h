// The plan-only operators nhwc.IntegerConv and jumar.IntegerLinear, to which every form of quantised product is
// brought. Their first five inputs are those of ops/fused/epilogue.h. They stop after as many steps as they are given
// inputs and attributes for:
//   sums = product(x - input zero, weights - weight zeros)
//   y = epilogue(sums * (input scale * weight scales))
//   q = quantize(y, "scale", "zero"), of the type that "to" names
//   quantize(clamp(dequantize(q) + dequantize(addend, "addend_scale", "addend_zero"), "sum_low", "sum_high"),
//            "sum_scale", "sum_zero")
#pragma once

#include "ops/fused/epilogue.h"

namespace jumar {

inline constexpr std::string_view kIntegerConv = "nhwc.IntegerConv";
inline constexpr std::string_view kIntegerLinear = "jumar.IntegerLinear";

// Those of the weights have one element, or one for each output channel; those of the input have one.
inline constexpr size_t kInputZero = 5;
inline constexpr size_t kWeightZeros = 6;
inline constexpr size_t kInputScale = 7;
inline constexpr size_t kWeightScales = 8;
inline constexpr size_t kAddendInput = 9;

// The most products whose sum is sure to fit in an int32, and to be exact in fp32.
inline constexpr int64_t kDeepestIntegerProduct = INT32_MAX / (255 * 255);
inline constexpr int64_t kDeepestFloatProduct = (1 << 24) / (255 * 255);

inline bool is_integer_product(const Node& node) { return node.op == kIntegerConv || node.op == kIntegerLinear; }

}  // namespace jumar
