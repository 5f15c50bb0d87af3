// The kernel table's rows for the element-wise engine.
#include "backends/cpu/elementwise_engine.h"

namespace jumar::cpu {
namespace {

Binding bind_elementwise(const Problem& problem) {
  std::optional<ElementwiseProgram> program = compile_elementwise(problem, problem.isa);
  if (!program) return decline("no kernel for these element types, or too many inputs");
  return bind_program(problem, std::move(*program));
}

constexpr std::string_view kTests[] = {
    // Ways to broadcast
    "Add f32[] f32[]",
    "Add f32[3,37] f32[3,37]",
    "Sub f32[40001] f32[]",
    "Sub f32[1] f32[5,1]",
    "Mul f32[2,35,35,19] f32[2,1,1,19]",
    "Mul f32[2,5,17,19] const:f32[5,1,1]",
    "Add f32[900,3] f32[3]",
    "Div f32[7,2500] f32[7,1]~1,2",
    "Add f32[9,1] f32[300]",
    "Add f32[3,1,5,1,2] f32[1,4,1,70,2]",
    "Sum f32[4,21] f32[21] f32[4,1] f32[4,21]",
    "Sum f32[21]",
    "Mean f32[4,21] f32[21] f32[]",
    // Functions
    "Max f32[37] f32[37] f32[1]",
    "Max f32{1,nan,3,-inf} f32{nan,2,inf,0}",
    "Min f32{1,nan,3,-inf} f32{nan,2,inf,0}",
    "PRelu f32[5,19] const:f32[19]",
    "Pow f32[37] f32(2)",
    "Pow f32[37] i64(3)",
    "Pow f32{4,0,-1,-inf,inf} f32(0.5)",
    "Pow f32[37]~1,2 f32(-1)",
    "Pow f32[37]~0.1,2 f32[37]",
    "Clip f32[37] f32(-0.5) f32(0.25)",
    "Clip f32[37] _ f32[]",
    "Clip f32[37] f32[]~-0.6,-0.5 f32[]~0,1",
    "Clip f32[37] min=0.5 max=0.25 opset=10",
    "Relu f32{-1,nan,2,-inf,inf}",
    "Abs f32[37]",
    "Neg f32[37]",
    "Sign f32{-2,0,3,nan}",
    "Floor f32[37]~-9,9",
    "Ceil f32[37]~-9,9",
    "Round f32{0.5,1.5,2.5,-0.5,-1.6,1e20}",
    "Sqrt f32[37]",
    "Reciprocal f32[37]",
    "Exp f32[37]",
    "Log f32[37]",
    "Tanh f32[37]",
    "Erf f32[37]",
    "Sin f32[37]~-9,9",
    "Cos f32[37]~-9,9",
    "Sigmoid f32[37]~-9,9",
    "Swish f32[37]~-9,9 alpha=1.7 opset=24",
    "Gelu f32[37]~-4,4",
    "Gelu f32[37]~-4,4 approximate=tanh",
    "Softplus f32[37]~-9,9",
    "Softsign f32[37]~-9,9",
    "Mish f32[37]~-4,4",
    "HardSwish f32[37]~-4,4",
    "HardSigmoid f32[37]~-4,4",
    "LeakyRelu f32[37]",
    "ThresholdedRelu f32[37] alpha=0.25",
    "Elu f32[37]~-4,4 alpha=0.5",
    "Selu f32[37]~-4,4",
    "Celu f32[37]~-4,4 alpha=2.0",
    // Other types
    "Mul f16[3,37] f16[37]",
    "Add i64[3,70]~-9,9 i64[70]",
    "Add i32[70]~2e9,2.1e9 i32[70]~2e9,2.1e9",
    "Sub i64[70] i64[]",
    "Mul i32[70]~-1e6,1e6 i32[70]~-1e6,1e6",
    "Mul i64[70]~-1e12,1e12 i64[70]~-1e12,1e12",
    "Div i32[70]~-99,99 i32[70]~-3,3",
    "Div i64{-9223372036854775808,7} i64{-1,0}",
    "Abs i64[70]~-9,9",
    "Neg i32[70]",
    "Clip i64[70] i64(2) i64(7)",
    "Equal i64[3,70] i64[70]",
    "Equal f32{1,nan,2} f32{1,nan,3}",
    "Equal bool[70] bool[70]",
    "Less i32[70] i32[70]",
    "Greater f32[3,70] f32[3,1]",
    "LessOrEqual i64[70] i64[70]",
    "GreaterOrEqual f32{1,nan,2,3} f32{1,0,3,2}",
    "IsNaN f32{1,nan,inf}",
    "And bool[3,70] bool[70]",
    "Or bool[70] bool[70]",
    "Xor bool[70] bool[70]",
    "Not bool[70]",
    "Where bool[2,1,1,70] f32[2,3,5,70] f32(-inf)",
    "Where bool[70] i64[] i64[70]",
    "Where bool[70] bool[70] bool[70]",
    "Cast f32[3,70]~-1e5,1e5 to=10",
    "Cast f32[70]~-1e-5,1e-5 to=10",
    "Cast f16[3,70] to=1",
    "Cast f16[70]~0,255 to=2",
    "Cast f32[70]~-400,400 to=2",
    "Cast f32[70]~-1e10,1e10 to=6",
    "Cast f32[70]~-1e6,1e6 to=7",
    "Cast f32{nan,inf,-1e30,2.7} to=7",
    "Cast f32{nan,0,0.1} to=9",
    "Cast f32[70] to=1",
    "Cast u8[70,3]~0,255 to=1",
    "Cast i32[70]~-2e9,2e9 to=1",
    "Cast i32[70]~-9,9 to=7",
    "Cast i64[70]~-1e12,1e12 to=6",
    "Cast i64[70] to=10",
    "Cast i64[70] to=9",
    "Cast bool[70] to=1",
};

constexpr std::string_view kBenchmarks[] = {
    "Add f32[1,197,768] f32[1,197,768]",
    "Add f32[1,224,224,3] f32[3]",
    "Sub f32[1,197,768] f32[1,197,1]",
    "Mul f32[1,28,28,240] f32[1,1,1,240]",
    "Relu f32[65536]",
    "Sigmoid f32[65536]~-9,9",
    "Tanh f32[65536]~-9,9",
    "Erf f32[65536]~-9,9",
    "Gelu f32[65536]~-9,9",
    "Exp f32[65536]~-9,9",
    "Where bool[1,1,128,128] f32[1,12,128,128] f32(-inf)",
    "Greater f32[65536] f32[]",
    "Cast u8[1,224,224,3] to=1",
    "Add f32[4] f32[4]",
};

// No example can hold a chain, which has its tests in tests/backends/elementwise_chain_test.cpp.
const CandidateRegistration kElementwise({
    .name = "elementwise",
    .operators = "jumar.Elementwise Abs Add And Cast Ceil Celu Clip Cos Div Elu Equal Erf Exp Floor Gelu Greater "
                 "GreaterOrEqual HardSigmoid HardSwish IsNaN LeakyRelu Less LessOrEqual Log Max Mean Min Mish Mul Neg "
                 "Not Or PRelu Pow Reciprocal Relu Round Selu Sigmoid Sign Sin Softplus Softsign Sqrt Sub Sum Swish "
                 "Tanh ThresholdedRelu Where Xor",
    .bind = bind_elementwise,
    .tests = kTests,
    .benchmarks = kBenchmarks,
    .tolerance = 3e-7,
});

}  // namespace
}  // namespace jumar::cpu
