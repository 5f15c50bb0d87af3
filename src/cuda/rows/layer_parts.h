// What products, convolutions and pooling share: the macros of kernels/epilogue.cuh and kernels/window.cuh.
#pragma once

#include <optional>

#include "cuda/launch.h"
#include "ops/fused/epilogue.h"
#include "ops/nn/window.h"

namespace jumar::cuda {

inline constexpr OperandMask kPitchedLayerInputs = operand_bit(0) | operand_bit(kResidualInput);

// Also for a node that has nothing of it but its output.
class LayerEpilogue {
 public:
  LayerEpilogue() = default;
  explicit LayerEpilogue(const Call& call);

  // Whether its operands can be read and written four columns at a time.
  bool has_vectors(const Operands& operands) const;
  // `pitch` gives the expression for a pitch.
  void define(Launch& launch, const Operands& operands, int64_t lanes, FunctionRef<std::string(int64_t)> pitch) const;

 private:
  bool has_bias_ = false;
  bool has_residual_ = false;
  bool has_slopes_ = false;
  std::string activation_ = "x";
};

bool has_vector_rows(const Operand& operand);

// Nothing if the input is empty, or the window has more than three axes or numbers beyond 32 bits.
std::optional<Window> layer_window(const Call& call);
inline constexpr const char* kNoLayerWindow = "the input is empty, or the window is huge or has over three axes";
// With `is_transposed`, window.output is the input.
void define_window(Launch& launch, const Window& window, bool is_transposed);

}  // namespace jumar::cuda
