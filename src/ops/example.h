// A one-line notation for a node with inputs. Kernel table rows list examples in it, for their tests and benchmarks.
//
//   Conv f32[1,8,9,9] const:f32[16,8,3,3] _ pads=[1,1,1,1] auto_pad=NOTSET
//   Slice f32[4,5] i64{1} i64{3} opset=13
//   Log f32[100]~0.1,9
//
// After the operator's name come, split by spaces:
//   f32[2,3]      an input of seeded random numbers: from -1 to 1, or 0 to 9 for integers, or in the range after "~"
//   const:f32[2]  the same, but known when the plan is made, as weights are
//   f16>f32[2]    numbers of the first type, converted to the second
//   i64{1,2}      a constant list; i64(1) is a constant scalar
//   _             an omitted input
//   name=value    an attribute: 1, 1.5, text, [1,2] or [1.5,2]. "opset" and "outputs" (a count) are not attributes.
// The types are f16, bf16, f32, f64, i8 to i64, u8 to u64 and bool.
//
// "nhwc.Chain | A ... | B ..." is a node whose body is A and then B, with the output of A as the first input of B.
#pragma once

#include <string_view>
#include <vector>

#include "graph/graph.h"

namespace jumar {

struct Example {
  Graph graph;                 // of one node
  std::vector<Tensor> inputs;  // for the graph's inputs
};

Example parse_example(std::string_view text);

Tensor random_tensor(const TensorType& type, uint64_t seed, double lowest = -1, double highest = 1);

}  // namespace jumar
