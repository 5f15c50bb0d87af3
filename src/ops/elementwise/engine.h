// The reference engine of the element-wise operators. A formula is computed in a wide type (double, int64_t or
// uint64_t) and its result is rounded, or wrapped, once to the output's type.
#pragma once

#include "base/function_ref.h"
#include "ops/operator.h"

namespace jumar {

// Registers the row as Behaviour::elementwise. Its shape rule is broadcast_inputs unless it has another.
struct Elementwise {
  explicit Elementwise(Operator row);
};

Shape broadcast_shape(const Call& call);
// Shape rules for inputs of one element type. The output has that type, or is bool.
TensorTypes broadcast_inputs(const Call& call);
TensorTypes broadcast_to_boolean(const Call& call);

// Calls `action` with a zero of the wide type that holds every value of `element`.
template <typename Action>
void with_wide_type(DataType element, const Action& action) {
  if (kFloats.contains(element)) {
    action(double{});
  } else if (kSigned.contains(element)) {
    action(int64_t{});
  } else {
    action(uint64_t{});
  }
}

// The same for sums and products. Two's complement lets uint64_t, whose overflow is defined, serve signed types too.
template <typename Action>
void with_wrapping_type(DataType element, const Action& action) {
  if (kFloats.contains(element)) {
    action(double{});
  } else {
    action(uint64_t{});
  }
}

// output = formula(first input)
template <typename T>
void map_as(const Call& call, FunctionRef<T(T)> formula);
// output = formula(formula(a, b), c) and so on, over all inputs, broadcast
template <typename T>
void fold_as(const Call& call, FunctionRef<T(T, T)> formula);

inline void map_real(const Call& call, FunctionRef<double(double)> formula) { map_as<double>(call, formula); }

// These take a generic formula, and choose the type from the first input.
template <typename Formula>
void map_exact(const Call& call, const Formula& formula) {
  with_wide_type(call.input(0).element(), [&]<typename T>(T) { map_as<T>(call, formula); });
}
template <typename Formula>
void fold_exact(const Call& call, const Formula& formula) {
  with_wide_type(call.input(0).element(), [&]<typename T>(T) { fold_as<T>(call, formula); });
}
template <typename Formula>
void fold_wrapping(const Call& call, const Formula& formula) {
  with_wrapping_type(call.input(0).element(), [&]<typename T>(T) { fold_as<T>(call, formula); });
}

// Arithmetic that is defined for every value of the wide types.
template <typename T>
bool is_nan(T x) {
  return __builtin_isnan(static_cast<double>(x));
}
template <typename T>
bool is_negative(T x) {
  return static_cast<double>(x) < 0;
}
template <typename T>
T negated(T x) {
  if constexpr (std::is_integral_v<T>) return static_cast<T>(0 - static_cast<uint64_t>(x));
  return -x;
}
template <typename T>
T absolute(T x) {
  return __builtin_signbit(static_cast<double>(x)) ? negated(x) : x;
}
// NaN wins in both.
template <typename T>
T larger(T a, T b) {
  return is_nan(b) || b > a ? b : a;
}
template <typename T>
T smaller(T a, T b) {
  return is_nan(b) || b < a ? b : a;
}

}  // namespace jumar
