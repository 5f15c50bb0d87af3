// jumar classify: the likeliest classes of each picture.
#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstring>
#include <filesystem>
#include <numeric>

#include "base/file.h"
#include "base/log.h"
#include "commands.h"
#include "labels.h"
#include "media/decode.h"
#include "model.h"
#include "om/om.h"
#include "picture_input.h"
#include "progress.h"
#include "report.h"

namespace jumar::cli {
namespace {

namespace fs = std::filesystem;

struct Guess {
  int64_t index;
  double probability;
};

struct Result {
  std::string path;
  std::string error;
  std::vector<Guess> guesses;
  double preprocess_ms = 0;
  double inference_ms = 0;  // of its whole batch
};

std::string lower_case_extension(const fs::path& path) {
  std::string extension = path.extension();
  for (char& letter : extension) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  return extension;
}

std::vector<std::string> pictures_below(const std::string& folder) {
  std::vector<std::string> paths;
  int64_t others = 0;
  std::error_code error;
  for (fs::recursive_directory_iterator entry(folder, error), end; !error && entry != end; entry.increment(error)) {
    const std::string extension = lower_case_extension(entry->path());
    std::error_code unreadable;  // such a picture is reported when it is read
    if (entry->path().filename().native().starts_with('.')) {
      entry.disable_recursion_pending();
    } else if (entry->is_directory(unreadable)) {
      continue;
    } else if (extension == ".jpg" || extension == ".jpeg" || extension == ".jfif" || extension == ".png") {
      paths.push_back(entry->path());
    } else {
      ++others;
    }
  }
  if (error) fail(ErrorKind::io, "cannot list all of '{}': {}", folder, error.message());
  require(!paths.empty(), "'{}' holds no .jpg, .jpeg, .jfif or .png files", folder);
  if (others > 0)
    log(LogLevel::warning, "skipping {} in '{}' not named as JPEG or PNG", counted(others, "file"), folder);
  std::ranges::sort(paths);
  return paths;
}

std::vector<Result> list_pictures(const std::vector<std::string>& arguments) {
  std::vector<Result> results;
  for (const std::string& argument : arguments) {
    std::error_code missing;
    try {
      for (const std::string& path :
           fs::is_directory(argument, missing) ? pictures_below(argument) : std::vector{argument}) {
        results.push_back({path});
      }
    } catch (const Error& error) {
      results.push_back({argument, error.what()});
    }
  }
  return results;
}

bool is_from_caffe(const std::string& model) {
  if (lower_case_extension(model) == ".prototxt") return true;
  if (!fs::is_regular_file(model)) return false;
  const auto file = MappedFile::open(model);
  OmInfo info;
  if (is_om(file->bytes())) read_om(file->bytes(), &info);
  return info.framework == "Caffe";
}

// Applies a softmax, unless the scores are probabilities already.
void to_probabilities(std::span<double> scores) {
  constexpr double kRounding = 0.01;  // enough for the sum of 16-bit floats
  const auto [lowest, highest] = std::ranges::minmax(scores);
  if (lowest >= 0 && std::abs(std::accumulate(scores.begin(), scores.end(), 0.0) - 1) < kRounding) return;
  double sum = 0;
  for (double& score : scores) sum += score = std::exp(score - highest);
  for (double& score : scores) score /= sum;
}

std::vector<Guess> best_guesses(std::span<const double> probabilities, int64_t count) {
  std::vector<Guess> guesses;
  for (const double probability : probabilities) guesses.push_back({std::ssize(guesses), probability});
  std::ranges::stable_sort(guesses, std::greater(), &Guess::probability);
  return {guesses.begin(), guesses.begin() + std::min(count, std::ssize(guesses))};
}

class Classifier {
 public:
  Classifier(Graph graph, const ClassifyOptions& options, const PictureOptions& picture_options)
      : input_(graph.inputs, picture_options),
        model_(std::move(graph), options.model),
        plan_(model_.program().plan_for({input_.type()})),
        batch_(Tensor::zeros(input_.type())),
        top_(options.top) {
    const auto& types = plan_->output_types();
    scores_ =
        std::ranges::find_if(types, [&](const auto& type) { return type && holds_scores(*type); }) - types.begin();
    require(scores_ < types.size(), "no output has one score for each class: the model gives {}; use jumar run",
            port_list(model_.program().outputs()));
    classes_ = types[scores_]->count() / batch_size();
  }

  int64_t batch_size() const { return input_.batch(); }
  int64_t classes() const { return classes_; }

  // Fills in at most one batch of results.
  void classify(std::span<Result> results) {
    for (size_t slot = 0; slot < results.size(); ++slot) {
      if (results[slot].error.empty()) load(results[slot], slot);
    }
    if (std::ranges::none_of(results, [](const Result& result) { return result.error.empty(); })) return;

    const Stopwatch watch;
    const std::vector<Tensor> outputs = plan_->run({&batch_, 1});
    const double inference_ms = watch.milliseconds();
    std::vector<double> all_scores = outputs[scores_].to_vector<double>();
    for (size_t slot = 0; slot < results.size(); ++slot) {
      Result& result = results[slot];
      if (!result.error.empty()) continue;
      const std::span<double> scores = std::span(all_scores).subspan(slot * classes_, classes_);
      to_probabilities(scores);
      if (std::ranges::any_of(scores, [](double score) { return std::isnan(score); })) {
        result.error = fmt::format("the model's scores for '{}' are not finite", result.path);
      } else {
        result.guesses = best_guesses(scores, top_);
        result.inference_ms = inference_ms;
      }
    }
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

  void load(Result& result, size_t slot) try {
    const Stopwatch watch;
    const Tensor item = input_.prepare(media::read_picture(result.path));
    std::memcpy(batch_.data() + slot * item.bytes(), item.data(), item.bytes());
    result.preprocess_ms = watch.milliseconds();
  } catch (const Error& error) {
    result.error = error.what();
  }

  PictureInput input_;
  LoadedModel model_;
  std::shared_ptr<const Plan> plan_;
  Tensor batch_;
  int64_t top_;
  size_t scores_ = 0;  // the index of the output that holds them
  int64_t classes_ = 0;
};

void print_text(const Result& result, const std::vector<std::string>& labels) {
  fmt::print("{}\n", result.path);
  std::vector<Row> rows;
  rows.reserve(result.guesses.size());
  for (const auto& [index, probability] : result.guesses) {
    rows.push_back({fmt::format("{:.2f}%", probability * 100), fmt::format("class {}", index),
                    labels.empty() ? "" : labels[index]});
  }
  print_table("><<", rows);
  fmt::print("  inference {:.1f} ms, decoding and resizing {:.1f} ms\n", result.inference_ms, result.preprocess_ms);
}

Json result_json(const Result& result, const std::vector<std::string>& labels) {
  if (!result.error.empty()) return Json::object({{"path", result.path}, {"error", result.error}});
  std::vector<Json> top;
  top.reserve(result.guesses.size());
  for (const auto& [index, probability] : result.guesses) {
    top.push_back(Json::object(
        {{"index", index}, {"label", labels.empty() ? Json() : Json(labels[index])}, {"probability", probability}}));
  }
  return Json::object({{"path", result.path},
                       {"top", top},
                       {"preprocess_ms", result.preprocess_ms},
                       {"inference_ms", result.inference_ms}});
}

}  // namespace

int classify(const ClassifyOptions& options) {
  Graph graph = load_graph(options.model);
  PictureOptions picture_options = options.picture;
  if (picture_options.preset.empty()) picture_options.preset = is_from_caffe(options.model.path) ? "caffe" : "imagenet";
  Classifier classifier(std::move(graph), options, picture_options);
  std::vector<std::string> labels;
  if (!options.labels.empty()) labels = read_labels(options.labels, classifier.classes());

  std::vector<Result> results = list_pictures(options.pictures);
  std::vector<Json> items;
  int64_t failures = 0;
  Progress progress(results.size());
  for (size_t done = 0; done < results.size();) {
    const auto batch =
        std::span(results).subspan(done, std::min<size_t>(classifier.batch_size(), results.size() - done));
    classifier.classify(batch);
    progress.clear();
    for (const Result& result : batch) {
      if (options.json) items.push_back(result_json(result, labels));
      if (!result.error.empty()) {
        ++failures;
        fmt::print(stderr, "jumar: error: {}\n", result.error);
      } else if (!options.json) {
        print_text(result, labels);
      }
    }
    progress.show(done += batch.size());
  }
  progress.clear();
  if (options.json) {
    Json::object({{"model", options.model.path}, {"preset", picture_options.preset}, {"pictures", items}}).print();
  }
  if (failures > 0 && results.size() > 1) fmt::print(stderr, "{} of {} pictures failed\n", failures, results.size());
  return failures > 0 ? kFailed : kDone;
}

}  // namespace jumar::cli
