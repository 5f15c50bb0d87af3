// The plan-only operator jumar.FftConv: an nhwc.Conv that FFT tiles compute. Those copy their pixels anyway, so with
// the attribute "planar_input" or "planar_output" that tensor is [N, C, spatial...] and needs no Transpose.
#pragma once

#include <vector>

#include "ops/operator.h"

namespace jumar {

// The nhwc.Conv between a jumar.FftConv's transpositions. An nhwc.Conv stays as it is.
class ChannelsLastConv {
 public:
  explicit ChannelsLastConv(const Call& call);

  Call call() const { return {node_, inputs_}; }

 private:
  Node node_;
  std::vector<Tensor> inputs_;
};

}  // namespace jumar
