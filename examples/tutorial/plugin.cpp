// The operator tutorial.Sobel: the edges of a grey picture of [height, width] bytes.
#include <jumar/jumar.h>

#include "sobel.h"

namespace {

int shape_rule(const JumarApi* jumar, JumarCall* call) {
  const JumarTensor* x = jumar->input(call, 0);
  if (x->type != JUMAR_UINT8 || x->rank != 2) return jumar->fail(call, "the input must be uint8[height, width]");
  jumar->set_output(call, 0, x->type, x->rank, x->shape);
  return 0;
}

int kernel(const JumarApi* jumar, JumarCall* call) {
  const JumarTensor* x = jumar->input(call, 0);
  const int64_t height = x->shape[0];
  const int64_t width = x->shape[1];
  auto* edges = static_cast<uint8_t*>(jumar->output(call, 0)->data);
  for (int64_t y = 0; y < height; ++y) {
    const uint8_t* row = static_cast<const uint8_t*>(x->data) + y * width;
    sobel_row({y > 0 ? row - width : row, row, y + 1 < height ? row + width : row, width}, edges + y * width);
  }
  return 0;
}

}  // namespace

const JumarPlugin* jumar_plugin() {
  static const JumarOperator sobel = {"tutorial.Sobel", 1, 1, 1, 1, nullptr, shape_rule, kernel};
  static const JumarPlugin plugin = {JUMAR_ABI_VERSION, 1, &sobel};
  return &plugin;
}
