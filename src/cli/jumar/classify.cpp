// jumar classify: the likeliest classes of each picture, or of each frame of a video.
#include <algorithm>
#include <cmath>
#include <cstring>

#include "commands.h"
#include "labels.h"
#include "model.h"
#include "om/om.h"
#include "picture_feed.h"
#include "picture_flags.h"
#include "progress.h"
#include "report.h"
#include "scores.h"

namespace jumar::cli {
namespace {

struct ClassifyOptions {
  ModelOptions model;
  std::vector<std::string> pictures;
  std::string labels;
  int64_t top = 5;
  std::string scores;  // empty to ask the graph
  PictureOptions picture;
  bool json = false;
};

struct Guess {
  int64_t index;
  double probability;
};

struct Result : FedPicture {
  std::vector<Guess> guesses;
  double inference_ms = 0;  // of its whole batch
};

std::vector<Guess> best_guesses(std::span<const double> probabilities, int64_t count) {
  std::vector<Guess> guesses;
  for (const double probability : probabilities) guesses.push_back({std::ssize(guesses), probability});
  std::ranges::stable_sort(guesses, std::greater(), &Guess::probability);
  return {guesses.begin(), guesses.begin() + std::min(count, std::ssize(guesses))};
}

class Classifier {
 public:
  Classifier(Graph graph, const ClassifyOptions& options, const PictureOptions& picture_options)
      : input_(graph, picture_options),
        certainties_(certainties_of(graph)),
        model_(std::move(graph), options.model),
        plan_(model_.engine().plan_for({input_.type()})),
        batch_(Tensor::zeros(input_.type())),
        top_(options.top) {
    const auto& types = plan_->output_types();
    scores_ =
        std::ranges::find_if(types, [&](const auto& type) { return type && holds_scores(*type); }) - types.begin();
    require(scores_ < types.size(), "no output has one score for each class: the model gives {}; use jumar run",
            port_list(model_.engine().outputs()));
    classes_ = types[scores_]->count() / batch_size();
    if (!options.scores.empty()) certainties_[scores_] = options.scores == "logits" ? Certainty() : 1;
  }

  const PictureInput& input() const { return input_; }
  int64_t batch_size() const { return input_.batch(); }
  int64_t classes() const { return classes_; }

  // Takes at most one batch.
  std::vector<Result> classify(std::vector<FedPicture> pictures) {
    std::vector<Result> results;
    results.reserve(pictures.size());
    for (FedPicture& picture : pictures) {
      const Tensor& item = picture.tensor;
      if (item.present()) std::memcpy(batch_.data() + results.size() * item.bytes(), item.data(), item.bytes());
      results.push_back({std::move(picture)});
    }
    if (std::ranges::none_of(results, [](const Result& result) { return result.error.empty(); })) return results;

    const Stopwatch watch;
    const std::vector<Tensor> outputs = plan_->run({&batch_, 1});
    const double inference_ms = watch.milliseconds();
    std::vector<double> all_scores = outputs[scores_].to_vector<double>();
    for (size_t slot = 0; slot < results.size(); ++slot) {
      Result& result = results[slot];
      if (!result.error.empty()) continue;
      const std::span<double> scores = std::span(all_scores).subspan(slot * classes_, classes_);
      to_probabilities(scores, certainties_[scores_]);
      if (std::ranges::any_of(scores, [](double score) { return !std::isfinite(score); })) {
        result.error = fmt::format("the model's scores for '{}' are not finite", result.name());
      } else {
        result.guesses = best_guesses(scores, top_);
        result.inference_ms = inference_ms;
      }
    }
    return results;
  }

 private:
  // [batch, classes], with any further axes of size 1.
  bool holds_scores(const TensorType& type) const {
    Shape sizes = type.shape;
    std::erase(sizes, 1);
    const bool batched = batch_size() > 1;
    return kFloats.contains(type.element) && type.count() > 0 && sizes.size() == (batched ? 2 : 1) &&
           (!batched || sizes[0] == batch_size());
  }

  PictureInput input_;
  std::vector<Certainty> certainties_;  // by output
  LoadedModel model_;
  std::shared_ptr<const Plan> plan_;
  Tensor batch_;
  int64_t top_;
  size_t scores_ = 0;  // the index of the output that holds them
  int64_t classes_ = 0;
};

void print_classify_text(const Result& result, const std::vector<std::string>& labels) {
  show("{}\n", result.name());
  std::vector<Row> rows;
  rows.reserve(result.guesses.size());
  for (const auto& [index, probability] : result.guesses) {
    rows.push_back({fmt::format("{:.2f}%", probability * 100), fmt::format("class {}", index),
                    labels.empty() ? "" : labels[index]});
  }
  print_table("><<", rows);
  show("  inference {:.1f} ms, decoding and resizing {:.1f} ms\n", result.inference_ms, result.preprocess_ms);
}

Json result_json(const Result& result, const std::vector<std::string>& labels) {
  Json entry = Json::object({{"path", result.path}});
  if (result.frame) entry = entry.with("frame", *result.frame).with("seconds", result.seconds);
  if (!result.error.empty()) return entry.with("error", result.error);
  std::vector<Json> top;
  top.reserve(result.guesses.size());
  for (const auto& [index, probability] : result.guesses) {
    top.push_back(Json::object(
        {{"index", index}, {"label", labels.empty() ? Json() : Json(labels[index])}, {"probability", probability}}));
  }
  return entry.with("top", top).with("preprocess_ms", result.preprocess_ms).with("inference_ms", result.inference_ms);
}

int classify(const ClassifyOptions& options) {
  CompiledModel model = open_model(options.model);
  const PictureOptions picture_options = with_preset(options.picture, model.info);
  Classifier classifier(choose_shapes(std::move(model)), options, picture_options);
  std::vector<std::string> labels;
  if (!options.labels.empty()) labels = read_labels(options.labels, classifier.classes());

  PictureFeed feed(options.pictures, classifier.input());
  std::vector<Json> items;
  int64_t count = 0;
  int64_t failures = 0;
  Progress progress(feed.files());
  for (std::vector<Result> batch; !(batch = classifier.classify(feed.next_batch())).empty();) {
    progress.clear();
    for (const Result& result : batch) {
      ++count;
      if (options.json) items.push_back(result_json(result, labels));
      if (!result.error.empty()) {
        ++failures;
        show_lines(fmt::format("jumar: error: {}\n", result.error), stderr);
      } else if (!options.json) {
        print_classify_text(result, labels);
      }
    }
    // A video counts once the next file has started.
    progress.show(batch.back().file + (batch.back().frame ? 0 : 1));
  }
  progress.clear();
  if (options.json) {
    Json::object({{"model", options.model.path}, {"preset", picture_options.preset}, {"pictures", items}}).print();
  }
  if (failures > 0 && count > 1) show_lines(fmt::format("{} of {} pictures failed\n", failures, count), stderr);
  return failures > 0 ? kFailed : kDone;
}

void declare_classify(Command& command) {
  ClassifyOptions& options = command.runs(classify);
  add_model(command, options.model);
  command.add("PICTURE", &options.pictures, "JPEG, PNG or video files, or folders of pictures").required();
  command.add("--labels", &options.labels, "The classes' names, one a line or as JSON").shown_as("FILE");
  command.add("--top", &options.top, "How many classes to show (default: 5)").within(1, INT32_MAX);
  command.add("--scores", &options.scores, "What the model gives (default: as its last operators say)")
      .one_of({"logits", "probabilities"});
  command.add_json(options.json);
  add_picture_flags(command, options.picture);
}

const CommandRegistration kClassifyCommand({"classify", "Say what pictures or videos show",
                                            "resnet50.om cat.jpg holiday/ --labels labels.txt --top 3",
                                            declare_classify});

}  // namespace
}  // namespace jumar::cli
