#include "engine/tuning/tuning.h"

#include <algorithm>
#include <atomic>

#include "base/log.h"
#include "base/text.h"
#include "device/library.h"

namespace jumar {
namespace {

std::vector<std::string> variants_of(const Candidate& row, const Problem& problem) {
  return row.variants != nullptr ? row.variants(problem) : std::vector<std::string>();
}

Binding ask_variant(const Candidate& row, Problem problem, std::string_view variant) {
  problem.variant = variant;
  return ask(row, problem);
}

std::string library_version(const Candidate& row) {
  const LibraryModule* module = row.tier == Tier::library ? library_state(row.library).module : nullptr;
  return module != nullptr ? module->version : "";
}

// Why this build cannot follow the pick, if it cannot. `row` is null for a kernel that it does not have.
std::string staleness(const KernelPick& pick, const Candidate* row, const Problem& problem) {
  if (row == nullptr) return "there is no such kernel";
  if (!pick.variant.empty() && std::ranges::count(variants_of(*row, problem), pick.variant) == 0) {
    return "the kernel has no such variant";
  }
  if (row->tier != Tier::library) return "";
  if (library_state(row->library).module == nullptr) return library_state(row->library).absence;
  if (library_version(*row) == pick.library_version) return "";
  return fmt::format("it was timed with {} {}, and this is {}", row->library, pick.library_version,
                     library_version(*row));
}

std::vector<KernelPick> survey(const Problem& problem, const Choice& usual, bool with_libraries) {
  std::vector<KernelPick> found;
  for (const Candidate* row : candidates_for(problem.node().op)) {
    if (row->tier == Tier::library && !with_libraries) continue;
    std::vector<std::string> variants = variants_of(*row, problem);
    if (row != usual.candidate) variants.emplace(variants.begin());
    for (std::string& variant : variants) {
      if (!ask_variant(*row, problem, variant).run) continue;
      found.push_back({std::string(row->name), std::move(variant), library_version(*row)});
    }
  }
  return found;
}

template <typename Number>
std::string list_text(const std::vector<Number>& numbers) {
  std::string text;
  for (const Number number : numbers) text += fmt::format("{}{}", text.empty() ? "" : ",", number);
  return "[" + text + "]";
}

// Nothing for a tensor or a graph, nor for text that would break the line.
std::optional<std::string> attribute_text(const Attribute::Content& content) {
  if (const auto* integer = std::get_if<int64_t>(&content)) return fmt::format("{}", *integer);
  if (const auto* real = std::get_if<float>(&content)) return fmt::format("{}", *real);
  if (const auto* integers = std::get_if<Shape>(&content)) return list_text(*integers);
  if (const auto* reals = std::get_if<std::vector<float>>(&content)) return list_text(*reals);
  const auto* text = std::get_if<std::string>(&content);
  if (text != nullptr && text->find_first_of("\t\n") == std::string::npos) return *text;
  return std::nullopt;
}

}  // namespace

std::string to_string(const KernelPick& pick) {
  return pick.variant.empty() ? pick.kernel : fmt::format("{} ({})", pick.kernel, pick.variant);
}

std::string problem_key(const Problem& problem) {
  const std::span<const Candidate* const> rows = candidates_for(problem.node().op);
  if (rows.empty() || (rows.size() == 1 && rows[0]->variants == nullptr)) return "";
  std::string key = fmt::format("{} threads={} {}", to_string(problem.isa), problem.threads, problem.node().op);
  for (const Tensor& input : problem.inputs()) {
    key += input.present() ? fmt::format(" {}{}", input.has_data() ? "const:" : "", input.type()) : " _";
  }
  std::vector<std::string> attributes;
  for (const Attribute& attribute : problem.attributes()) {
    const std::optional<std::string> text = attribute_text(attribute.content);
    if (!text) return "";
    attributes.push_back(fmt::format(" {}={}", attribute.name, *text));
  }
  std::ranges::sort(attributes);
  if (problem.precision != Precision::float32) attributes.push_back(" within " + to_string(problem.precision));
  return key + join(attributes, "");
}

Choice Tuning::choose(const Problem& problem, const std::string& key) {
  std::string refusal;
  if (const auto found = picks.find(key); found != picks.end()) {
    const KernelPick& pick = found->second;
    const std::span<const Candidate* const> rows = candidates_for(problem.node().op);
    const auto position = std::ranges::find(rows, pick.kernel, &Candidate::name);
    const Candidate* row = position != rows.end() ? *position : nullptr;
    refusal = staleness(pick, row, problem);
    if (refusal.empty()) {
      // It may still decline: some kernels look at the weights, which the key leaves out.
      Binding binding = ask_variant(*row, problem, pick.variant);
      if (binding.run) {
        binding.note += binding.note.empty() ? "from the tuning bank" : "; from the tuning bank";
        return {row, std::move(binding)};
      }
      refusal = binding.note;
    } else if (static std::atomic<bool> has_warned; !has_warned.exchange(true)) {
      log(LogLevel::warning, "stale entries of the tuning bank are ignored until jumar tune runs again, first {}: {}",
          to_string(pick), refusal);
    }
    refusal = fmt::format("{}: {}", to_string(pick), refusal);
  }
  Choice choice = choose_kernel(problem, {});
  if (!refusal.empty()) choice.declined.insert(choice.declined.begin(), {"the tuning bank's pick", refusal});
  if (surveys && !key.empty() && !alternatives.contains(key)) {
    alternatives[key] = survey(problem, choice, surveys_libraries);
  }
  return choice;
}

}  // namespace jumar
