// A C++11 plug-in for test_plugin.py, whose operators use every function of jumar/jumar.h, rightly and wrongly.
#include <jumar/jumar.h>

#include <algorithm>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

template <typename T>
T* elements(const JumarTensor* tensor) {
  return static_cast<T*>(tensor->data);
}

// Without a shape rule: the positive elements, and optionally how many they are.
int positives(const JumarApi* jumar, JumarCall* call) {
  const JumarTensor* x = jumar->input(call, 0);
  std::vector<float> kept(elements<float>(x), elements<float>(x) + x->count);
  kept.erase(std::remove_if(kept.begin(), kept.end(), [](float value) { return value <= 0; }), kept.end());
  const auto count = static_cast<int64_t>(kept.size());
  std::copy(kept.begin(), kept.end(), elements<float>(jumar->set_output(call, 0, JUMAR_FLOAT32, 1, &count)));
  if (jumar->output_count(call) > 1) *elements<int64_t>(jumar->set_output(call, 1, JUMAR_INT64, 0, nullptr)) = count;
  return 0;
}

// The first input's elements, repeated to fill the shape that the second holds.
int cycle_shape(const JumarApi* jumar, JumarCall* call) {
  const JumarTensor* sizes = jumar->input_value(call, 1);
  if (sizes == nullptr) return 0;
  if (jumar->input(call, 0)->type != JUMAR_FLOAT32) return jumar->fail(call, "it takes float32");
  jumar->set_output(call, 0, JUMAR_FLOAT32, static_cast<int32_t>(sizes->count), elements<int64_t>(sizes));
  return 0;
}

int cycle(const JumarApi* jumar, JumarCall* call) {
  const JumarTensor* x = jumar->input(call, 0);
  const JumarTensor* y = jumar->output(call, 0);
  for (int64_t i = 0; i < y->count; ++i) elements<float>(y)[i] = elements<float>(x)[i % x->count];
  return 0;
}

// Lists what it sees of its node.
int describe(const JumarApi* jumar, JumarCall* call) {
  std::vector<double> facts = {static_cast<double>(jumar->version(call)),
                               static_cast<double>(jumar->integer(call, "type", -1)), jumar->real(call, "gain", -2),
                               static_cast<double>(jumar->text(call, "letter", "?")[0])};
  for (const char* name : {"sizes", "weights", "table"}) {
    const JumarTensor* array = jumar->array(call, name);
    for (int64_t i = 0; array != nullptr && i < array->count; ++i) {
      facts.push_back(array->type == JUMAR_INT64 ? static_cast<double>(elements<int64_t>(array)[i])
                                                 : elements<float>(array)[i]);
    }
  }
  for (size_t index = 0; index < jumar->input_count(call); ++index) {
    const JumarTensor* input = jumar->input(call, index);
    facts.push_back(input != nullptr ? input->type : 0);
  }
  const auto count = static_cast<int64_t>(facts.size());
  std::copy(facts.begin(), facts.end(), elements<double>(jumar->set_output(call, 0, JUMAR_FLOAT64, 1, &count)));
  return 0;
}

int faulty_shape(const JumarApi* jumar, JumarCall* call) {
  const std::string fault = jumar->text(call, "fault", "");
  const int64_t size = fault == "size" ? -3 : 2;
  if (fault == "message") return jumar->fail(call, "%d {} is 太大", 7);
  if (fault == "status") return 5;
  if (fault == "kind") jumar->integer(call, "fault", 0);
  if (fault == "unset") return 0;
  jumar->set_output(call, fault == "index" ? 1 : 0, fault == "type" ? 8 : JUMAR_FLOAT32, fault == "rank" ? -1 : 1,
                    &size);
  return 0;
}

int faulty(const JumarApi* jumar, JumarCall* call) {
  const std::string fault = jumar->text(call, "fault", "");
  if (fault == "throw") throw std::runtime_error("a loose rope");
  if (fault == "reset") jumar->set_output(call, 0, JUMAR_FLOAT32, 0, nullptr);
  return jumar->fail(call, "the kernel gives up");
}

const JumarOperator kOperators[] = {
    {"local.Positives", 1, 1, 1, 2, nullptr, nullptr, positives},
    {"local.Cycle", 2, 2, 1, 1, nullptr, cycle_shape, cycle},
    {"ReduceToCycle", 2, 2, 1, 1, nullptr, cycle_shape, cycle},
    {"local.Describe", 1, INT32_MAX, 1, 1, "type gain letter=a|b sizes weights table", nullptr, describe},
    {"local.Faulty", 1, 1, 1, 1, "fault", faulty_shape, faulty},
};

}  // namespace

const JumarPlugin* jumar_plugin() {
  static const JumarPlugin plugin = {JUMAR_ABI_VERSION, sizeof kOperators / sizeof kOperators[0], kOperators};
  return &plugin;
}
