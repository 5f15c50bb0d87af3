#include "device/candidate.h"

#include <algorithm>
#include <cstring>

#include "base/text.h"
#include "device/candidate_table.h"
#include "graph/edit.h"
#include "ops/registry.h"

namespace jumar {
namespace {

CandidateTable& table() {
  static auto* const instance = new CandidateTable;  // never destroyed, like the operator registry
  return *instance;
}

// The order does not depend on the order in which the linker placed the files.
void insert_in_order(std::vector<const Candidate*>& list, const Candidate* row) {
  const auto rank = [](const Candidate* entry) { return std::tuple(entry->tier, -entry->priority, entry->name); };
  list.insert(std::ranges::upper_bound(list, rank(row), {}, rank), row);
}

}  // namespace

std::string to_string(Tier tier) {
  constexpr const char* kNames[] = {"tuned", "vector", "library", "reference"};
  return kNames[static_cast<size_t>(tier)];
}

void CandidateTable::add(const Candidate& row) {
  const Candidate* stored = &rows_.emplace_back(row);
  insert_in_order(all_, stored);
  for (const std::string_view op : split(row.operators, ' ')) insert_in_order(by_operator_[op], stored);
}

std::span<const Candidate* const> CandidateTable::rows_for(std::string_view op) const {
  const auto found = by_operator_.find(op);
  if (found == by_operator_.end()) return {};
  return found->second;
}

CandidateRegistration::CandidateRegistration(const Candidate& row) { table().add(row); }
std::span<const Candidate* const> candidates_for(std::string_view op) { return table().rows_for(op); }
std::span<const Candidate* const> all_candidates() { return table().rows(); }

Binding bind_reference(const Call& call) {
  Node node = call.node();
  own_constants(node.attributes);
  return bind_evaluation(call,
                         [node = std::move(node)](std::span<const Tensor> inputs) { return evaluate(node, inputs); });
}

Binding bind_evaluation(const Call& call, Evaluation evaluation) {
  const Node& whole = call.node();
  Node node{.name = whole.name, .op = whole.op, .inputs = whole.inputs, .outputs = whole.outputs};
  TensorTypes types;
  for (const Tensor& input : call.inputs()) types.push_back(input.type());
  TensorTypes output_types;
  for (const Tensor& output : call.outputs()) output_types.push_back(output.type());

  return {.run = [node = std::move(node), evaluation = std::move(evaluation), types,
                  output_types](const Operands& operands) {
    std::vector<Tensor> inputs(types.size());
    for (size_t index = 0; index < types.size(); ++index) {
      if (node.inputs[index] != kNoValue) inputs[index] = Tensor::borrow(types[index], operands.inputs[index].data);
    }
    const std::vector<Tensor> results = evaluation(inputs);
    for (size_t index = 0; index < results.size(); ++index) {
      if (node.outputs[index] == kNoValue) continue;
      if (results[index].type() != output_types[index]) {
        fail(ErrorKind::internal, "{} gave {}, but its shape rule said {}", node.describe(), results[index].type(),
             output_types[index]);
      }
      if (results[index].count() == 0) continue;
      std::memmove(operands.outputs[index].data, results[index].data(), results[index].bytes());
    }
  }};
}

}  // namespace jumar
