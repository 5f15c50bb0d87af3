#include "ops/elementwise/engine.h"

#include "ops/tensor/arguments.h"
#include "ops/tensor/copy.h"

namespace jumar {

Elementwise::Elementwise(Operator row) {
  row.behaviour = Behaviour::elementwise;
  if (row.shape == nullptr) row.shape = broadcast_inputs;
  const Registration registration(row);
}

Shape broadcast_shape(const Call& call) {
  Shape shape;
  for (const Tensor& input : call.inputs()) shape = broadcast(shape, input.shape());
  return shape;
}

TensorTypes broadcast_inputs(const Call& call) {
  require_one_type(call);
  return {{call.input(0).element(), broadcast_shape(call)}};
}

TensorTypes broadcast_to_boolean(const Call& call) {
  require_one_type(call);
  return {{DataType::boolean, broadcast_shape(call)}};
}

template <typename T>
void map_as(const Call& call, FunctionRef<T(T)> formula) {
  std::vector<T> values = call.input(0).to_vector<T>();
  for (T& value : values) value = formula(value);
  call.output(0).assign(values);
}

template <typename T>
void fold_as(const Call& call, FunctionRef<T(T, T)> formula) {
  const Shape& shape = call.output(0).shape();
  std::vector<T> values = broadcast_to(call.input(0), shape).to_vector<T>();
  for (const Tensor& input : call.inputs().subspan(1)) {
    const std::vector<T> operands = broadcast_to(input, shape).to_vector<T>();
    for (size_t i = 0; i < values.size(); ++i) values[i] = formula(values[i], operands[i]);
  }
  call.output(0).assign(values);
}

template void map_as(const Call&, FunctionRef<double(double)>);
template void map_as(const Call&, FunctionRef<int64_t(int64_t)>);
template void map_as(const Call&, FunctionRef<uint64_t(uint64_t)>);
template void fold_as(const Call&, FunctionRef<double(double, double)>);
template void fold_as(const Call&, FunctionRef<int64_t(int64_t, int64_t)>);
template void fold_as(const Call&, FunctionRef<uint64_t(uint64_t, uint64_t)>);

}  // namespace jumar
