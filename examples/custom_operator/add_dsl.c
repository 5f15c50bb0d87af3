// A plug-in with one operator, AddDsl: the sum of two tensors, which broadcast as in NumPy. Its name has no domain,
// because programs that call single operators know it by this one.
#include <jumar/jumar.h>

#define MOST_AXES 16  // Jumar has no tensor with more

// The size of the axis that is `back` places before the last; 1 if the tensor has fewer axes.
static int64_t size_from_end(const JumarTensor* tensor, int32_t back) {
  return back < tensor->rank ? tensor->shape[tensor->rank - 1 - back] : 1;
}

static int add_shape(const JumarApi* jumar, JumarCall* call) {
  const JumarTensor* a = jumar->input(call, 0);
  const JumarTensor* b = jumar->input(call, 1);
  if (a->type != b->type || (a->type != JUMAR_FLOAT32 && a->type != JUMAR_INT32)) {
    return jumar->fail(call, "the inputs must both be floats, or both be int32");
  }
  const int32_t rank = a->rank > b->rank ? a->rank : b->rank;
  int64_t shape[MOST_AXES];
  for (int32_t back = 0; back < rank; ++back) {
    const long long left = size_from_end(a, back);
    const long long right = size_from_end(b, back);
    if (left != right && left != 1 && right != 1)
      return jumar->fail(call, "sizes %lld and %lld do not broadcast", left, right);
    shape[rank - 1 - back] = left == 1 ? right : left;
  }
  jumar->set_output(call, 0, a->type, rank, shape);
  return 0;
}

// The element of `input` that broadcasts to element `index` of `output`.
static int64_t source_of(int64_t index, const JumarTensor* output, const JumarTensor* input) {
  if (input->count == output->count) return index;
  int64_t source = 0;
  int64_t stride = 1;
  for (int32_t back = 0; back < input->rank; ++back) {
    source += index % size_from_end(input, back) * stride;
    stride *= size_from_end(input, back);
    index /= size_from_end(output, back);
  }
  return source;
}

static int add_kernel(const JumarApi* jumar, JumarCall* call) {
  const JumarTensor* a = jumar->input(call, 0);
  const JumarTensor* b = jumar->input(call, 1);
  const JumarTensor* sum = jumar->output(call, 0);
  for (int64_t index = 0; index < sum->count; ++index) {
    const int64_t left = source_of(index, sum, a);
    const int64_t right = source_of(index, sum, b);
    if (sum->type == JUMAR_FLOAT32) {
      ((float*)sum->data)[index] = ((const float*)a->data)[left] + ((const float*)b->data)[right];
    } else {  // unsigned, so that an overflow wraps around
      ((uint32_t*)sum->data)[index] = ((const uint32_t*)a->data)[left] + ((const uint32_t*)b->data)[right];
    }
  }
  return 0;
}

const JumarPlugin* jumar_plugin(void) {
  static const JumarOperator add = {
      .name = "AddDsl",
      .least_inputs = 2,
      .most_inputs = 2,
      .least_outputs = 1,
      .most_outputs = 1,
      .shape_rule = add_shape,
      .kernel = add_kernel,
  };
  static const JumarPlugin plugin = {JUMAR_ABI_VERSION, 1, &add};
  return &plugin;
}
