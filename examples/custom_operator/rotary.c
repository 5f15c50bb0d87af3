// A plug-in with one operator, com.example.Rotary: a rotary position embedding. Its input is [..., positions,
// features], and it turns pair i of the features by the angle position / base^(2 i / features).
#include <jumar/jumar.h>
#include <math.h>
#include <string.h>

// Everything is checked here, once for each plan, so that the kernel need not.
static int rotary_shape(const JumarApi* jumar, JumarCall* call) {
  const JumarTensor* x = jumar->input(call, 0);
  if (x->type != JUMAR_FLOAT32 || x->rank < 2) return jumar->fail(call, "the input must be floats with 2 or more axes");
  const long long features = x->shape[x->rank - 1];
  if (features % 2 != 0) return jumar->fail(call, "%lld features cannot be paired", features);
  if (!(jumar->real(call, "base", 10000) > 0)) return jumar->fail(call, "the base must be positive");
  jumar->set_output(call, 0, x->type, x->rank, x->shape);
  return 0;
}

static int rotary_kernel(const JumarApi* jumar, JumarCall* call) {
  const JumarTensor* x = jumar->input(call, 0);
  const int64_t positions = x->shape[x->rank - 2];
  const int64_t features = x->shape[x->rank - 1];
  const double base = jumar->real(call, "base", 10000);
  const int adjacent = strcmp(jumar->text(call, "pairs", "halves"), "adjacent") == 0;
  const float* in = (const float*)x->data;
  float* out = (float*)jumar->output(call, 0)->data;

  for (int64_t row = 0; row < x->count / features; ++row) {
    for (int64_t pair = 0; pair < features / 2; ++pair) {
      const double angle = (double)(row % positions) / pow(base, 2.0 * (double)pair / (double)features);
      const int64_t first = row * features + (adjacent ? 2 * pair : pair);
      const int64_t second = first + (adjacent ? 1 : features / 2);
      out[first] = (float)(in[first] * cos(angle) - in[second] * sin(angle));
      out[second] = (float)(in[first] * sin(angle) + in[second] * cos(angle));
    }
  }
  return 0;
}

static const JumarOperator operators[] = {{
    .name = "com.example.Rotary",
    .least_inputs = 1,
    .most_inputs = 1,
    .least_outputs = 1,
    .most_outputs = 1,
    .attributes = "base pairs=halves|adjacent",
    .shape_rule = rotary_shape,
    .kernel = rotary_kernel,
}};

const JumarPlugin* jumar_plugin(void) {
  static const JumarPlugin plugin = {JUMAR_ABI_VERSION, sizeof operators / sizeof operators[0], operators};
  return &plugin;
}
