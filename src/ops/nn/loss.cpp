// NegativeLogLikelihoodLoss and SoftmaxCrossEntropyLoss.
#include "graph/builder.h"
#include "ops/nn/lines.h"
#include "ops/tensor/arguments.h"

namespace jumar {
namespace {

constexpr std::string_view kLossAttributes = "ignore_index reduction=none|sum|mean";

TensorTypes likelihood_shape(const Call& call) {
  const Tensor& scores = call.input(0);
  require(scores.rank() >= 2, "the input is {}, but needs a batch axis and a class axis", scores.shape());
  Shape items = scores.shape();
  items.erase(items.begin() + 1);
  require_type(call, 1, kIndexTypes);
  require(call.input(1).shape() == items, "the labels are {}, but must be {}", call.input(1).shape(), items);
  if (call.has_input(2)) {
    require(call.input(2).shape() == Shape{scores.dim(1)}, "it has the weights {} for {} classes",
            call.input(2).shape(), scores.dim(1));
  }
  return {{scores.element(), call.attributes().text("reduction", "mean") == "none" ? items : Shape()}};
}

void likelihood(const Call& call) {
  const Attributes& attributes = call.attributes();
  const Lines lines = lines_along(call.input(0).shape(), 1);
  const std::vector<double> scores = call.input(0).to_vector<double>();
  const Shape labels = call.input(1).to_vector<int64_t>();
  const std::vector<double> weights = call.has_input(2) ? call.input(2).to_vector<double>() : std::vector<double>();
  const bool ignores = attributes.has("ignore_index");
  const int64_t ignored = attributes.integer("ignore_index", 0);

  std::vector<double> losses(labels.size());
  double total_loss = 0;
  double total_weight = 0;
  for (int64_t i = 0; i < std::ssize(labels); ++i) {
    const int64_t label = labels[i];
    if (ignores && label == ignored) continue;
    require(0 <= label && label < lines.length, "a label is {}, but there are {} classes", label, lines.length);
    const double weight = weights.empty() ? 1 : weights[label];
    losses[i] = -weight * scores[(i / lines.inner * lines.length + label) * lines.inner + i % lines.inner];
    total_loss += losses[i];
    total_weight += weight;
  }
  const std::string_view reduction = attributes.text("reduction", "mean");
  if (reduction != "none") losses = {reduction == "sum" ? total_loss : total_loss / total_weight};
  call.output(0).assign(losses);
}

std::vector<ValueId> expand_cross_entropy(const Call& call, Builder& builder, const std::vector<ValueId>& inputs) {
  const ValueId logarithms = builder.add("LogSoftmax", {inputs[0]}, {{"axis", 1}});
  return {builder.add("NegativeLogLikelihoodLoss", {logarithms, inputs[1], inputs[2]}, call.attributes()), logarithms};
}

const Registration kNegativeLogLikelihoodLoss({
    .name = "NegativeLogLikelihoodLoss",
    .inputs = {2, 3},
    .types = kFloats,
    .attributes = kLossAttributes,
    .shape = likelihood_shape,
    .reference = likelihood,
});

const Registration kSoftmaxCrossEntropyLoss({
    .name = "SoftmaxCrossEntropyLoss",
    .inputs = {2, 3},
    .outputs = {1, 2},
    .types = kFloats,
    .attributes = kLossAttributes,
    .expand = expand_cross_entropy,
});

}  // namespace
}  // namespace jumar
