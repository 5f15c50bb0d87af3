#include "ops/plugin/plugin_call.h"

#include <cstdarg>
#include <cstdio>
#include <exception>
#include <list>

namespace jumar {
namespace {

constexpr TypeSet kHalves{DataType::float16, DataType::bfloat16};

enum class Stage : uint8_t { shape_rule, kernel, kernel_without_rule };

DataType widened(DataType element) { return kHalves.contains(element) ? DataType::float32 : element; }

// What the plug-in's float32 outputs are to the model: narrow floats, if the node's first floating-point input is.
DataType model_type(const Call& call, DataType element) {
  if (element != DataType::float32) return element;
  for (const Tensor& input : call.inputs()) {
    if (kFloats.contains(input.element())) return kHalves.contains(input.element()) ? input.element() : element;
  }
  return element;
}

}  // namespace
}  // namespace jumar

// Outside the namespace, because the C header declares it.
struct JumarCall {
  struct Lent {
    jumar::Tensor tensor;
    JumarTensor view;
  };

  const jumar::Call& call;
  jumar::Stage stage;
  std::vector<Lent*> outputs = std::vector<Lent*>(call.node().outputs.size());
  std::vector<Lent*> inputs = std::vector<Lent*>(call.inputs().size());  // those lent with their data
  std::list<Lent> lent;
  std::exception_ptr failure;  // the first

  Lent& lend(const jumar::Tensor& tensor) {
    Lent& entry = lent.emplace_back();
    const jumar::DataType element = jumar::widened(tensor.element());
    entry.tensor = tensor.has_data() ? tensor.cast(element) : jumar::Tensor::placeholder({element, tensor.shape()});
    entry.view = {static_cast<int32_t>(element), static_cast<int32_t>(tensor.rank()), entry.tensor.shape().data(),
                  tensor.count(), entry.tensor.data()};
    return entry;
  }

  // No exception may pass through the plug-in's frames, so it waits here until the plug-in has returned.
  template <typename Result, typename Action>
  Result guarded(Result fallback, const Action& action) noexcept {
    try {
      return action();
    } catch (...) {
      if (!failure) failure = std::current_exception();
      return fallback;
    }
  }
};

namespace jumar {
namespace {

constexpr const JumarTensor* kNoTensor = nullptr;

const JumarTensor* input_value(JumarCall* self, size_t index) {
  return self->guarded(kNoTensor, [&] {
    const Tensor& value = self->call.value(index);
    if (self->inputs[index] == nullptr) self->inputs[index] = &self->lend(value);
    return &self->inputs[index]->view;
  });
}

const JumarTensor* input(JumarCall* self, size_t index) {
  if (!self->call.has_input(index)) return nullptr;
  if (self->stage != Stage::shape_rule) return input_value(self, index);
  // Even a constant's data is withheld: a rule that read it would crash on the first model that computes that input.
  return self->guarded(kNoTensor,
                       [&] { return &self->lend(Tensor::placeholder(self->call.input(index).type())).view; });
}

const JumarTensor* set_output(JumarCall* self, size_t index, int32_t type, int32_t rank, const int64_t* shape) {
  return self->guarded(kNoTensor, [&] {
    require(self->stage != Stage::kernel, "the plug-in's kernel sets an output, which its shape rule has done");
    require(index < self->outputs.size(), "the plug-in sets output {}, but the node has {}", index,
            self->outputs.size());
    require(rank == 0 || (rank > 0 && rank <= static_cast<int32_t>(kMaxRank) && shape != nullptr),
            "the plug-in gives output {} the rank {}, which must be 0 to {} and come with a shape", index, rank,
            kMaxRank);
    const TensorType wanted{data_type_from_onnx(type), Shape(shape, shape + rank)};
    require(!kHalves.contains(wanted.element), "the plug-in makes output {} {}, but must use float32", index,
            wanted.element);
    self->outputs[index] = &self->lend(self->stage == Stage::shape_rule ? Tensor::placeholder(wanted) : Tensor(wanted));
    return &self->outputs[index]->view;
  });
}

const JumarCall::Lent& output_of(const JumarCall& self, size_t index) {
  require(index < self.outputs.size() && self.outputs[index] != nullptr, "the plug-in has not set output {}", index);
  return *self.outputs[index];
}

const JumarTensor* output(JumarCall* self, size_t index) {
  return self->guarded(kNoTensor, [&] { return &output_of(*self, index).view; });
}

template <typename Result, typename Read>
Result attribute(JumarCall* self, const char* name, Result fallback, const Read& read) {
  return self->guarded(fallback, [&]() -> Result {
    require(name != nullptr, "the plug-in asks for an attribute without a name");
    return self->call.attributes().has(name) ? read(self->call.attributes()) : fallback;
  });
}

int64_t integer(JumarCall* self, const char* name, int64_t fallback) {
  return attribute(self, name, fallback, [&](const Attributes& all) { return all.integer(name); });
}

float real(JumarCall* self, const char* name, float fallback) {
  return attribute(self, name, fallback, [&](const Attributes& all) { return all.real(name); });
}

const char* text(JumarCall* self, const char* name, const char* fallback) {
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): it views a whole std::string
  return attribute(self, name, fallback, [&](const Attributes& all) { return all.text(name).data(); });
}

const JumarTensor* array(JumarCall* self, const char* name) {
  return attribute(self, name, kNoTensor, [&](const Attributes& all) {
    const Attribute::Content& content = all.find(name)->content;
    if (const auto* list = std::get_if<Shape>(&content)) return &self->lend(Tensor::list(*list)).view;
    if (const auto* list = std::get_if<std::vector<float>>(&content)) {
      return &self->lend(Tensor::of<float>({std::ssize(*list)}, *list)).view;
    }
    return &self->lend(all.tensor(name)).view;
  });
}

// NOLINTNEXTLINE(modernize-avoid-variadic-functions): C calls it
__attribute__((format(printf, 2, 3))) int fail_call(JumarCall* self, const char* format, ...) {
  char message[1024] = "the plug-in failed";
  va_list arguments;
  va_start(arguments, format);
  if (format != nullptr) std::vsnprintf(message, sizeof message, format, arguments);
  va_end(arguments);
  return self->guarded(1, [&]() -> int { throw Error(ErrorKind::invalid, message); });
}

constexpr JumarApi kApi{
    .version = [](JumarCall* self) -> int32_t { return self->call.version(); },
    .input_count = [](JumarCall* self) { return self->inputs.size(); },
    .output_count = [](JumarCall* self) { return self->outputs.size(); },
    .input = input,
    .input_value = input_value,
    .set_output = set_output,
    .output = output,
    .integer = integer,
    .real = real,
    .text = text,
    .array = array,
    .fail = fail_call,
};

void run(JumarFunction function, JumarCall& self) {
  int status = 0;
  try {
    status = function(&kApi, &self);
  } catch (const std::exception& error) {
    fail_call(&self, "the plug-in threw an exception: %s", error.what());
  } catch (...) {
    fail_call(&self, "the plug-in threw an exception");
  }
  if (self.failure) std::rethrow_exception(self.failure);
  require(status == 0, "the plug-in failed with status {}", status);
}

}  // namespace

TensorTypes run_shape_rule(const JumarOperator& custom, const Call& call) {
  JumarCall self{.call = call, .stage = Stage::shape_rule};
  run(custom.shape_rule, self);
  TensorTypes types;
  for (size_t index = 0; index < self.outputs.size(); ++index) {
    const Tensor& result = output_of(self, index).tensor;
    types.push_back({model_type(call, result.element()), result.shape()});
  }
  return types;
}

void run_kernel(const JumarOperator& custom, const Call& call) {
  JumarCall self{.call = call, .stage = custom.shape_rule != nullptr ? Stage::kernel : Stage::kernel_without_rule};
  for (size_t index = 0; self.stage == Stage::kernel && index < self.outputs.size(); ++index) {
    self.outputs[index] = &self.lend(call.output(index));
  }
  run(custom.kernel, self);
  for (size_t index = 0; index < self.outputs.size(); ++index) {
    const Tensor& result = output_of(self, index).tensor;
    call.output(index) = result.cast(model_type(call, result.element()));
  }
}

}  // namespace jumar
