#include "runtime/singleop/catalog.h"

#include <algorithm>
#include <filesystem>
#include <map>
#include <mutex>
#include <set>

#include "base/log.h"
#include "compiler/singleop/lower.h"
#include "runtime/immortal.h"
#include "runtime/strict.h"

namespace jumar::runtime {
namespace {

using singleop::ListedOp;
using singleop::OperandSpec;
using singleop::OpSpec;

// Of the subfolders that are searched, as on a chip.
constexpr int kDeepestFolder = 3;

struct Catalog {
  std::mutex mutex;
  std::map<std::string, std::map<std::string, ListedOp>> by_name;  // and then by key
  bool has_loaded_files = false;
  std::set<std::string> warned_of;
};

void add(ListedOp op) {
  if (!strict_mode()) return;
  std::string key = key_of(op.spec);
  for (const auto& ranges : op.input_ranges) {
    for (const auto& [least, most] : ranges) key += fmt::format(" {}~{}", least, most);
  }
  auto& catalog = immortal<Catalog>();
  const std::lock_guard lock(catalog.mutex);
  auto& alike = catalog.by_name[op.spec.op];
  alike[std::move(key)] = std::move(op);
}

void note_loaded_files() {
  auto& catalog = immortal<Catalog>();
  const std::lock_guard lock(catalog.mutex);
  catalog.has_loaded_files = true;
}

bool agrees(const OperandSpec& given, const OperandSpec& listed, Match match) {
  if (given.element != listed.element) return false;
  if (!given.present()) return true;
  if (match == Match::sizes) {
    return !listed.is_concrete() || !given.is_concrete() || given.type().count() == listed.type().count();
  }
  const bool values_differ = given.constant.present() && listed.constant.present() &&
                             given.constant.to_vector<double>() != listed.constant.to_vector<double>();
  return given.format == listed.format && !values_differ &&
         (!given.is_concrete() || singleop::fits(*given.shape, listed.shape));
}

bool is_within_ranges(const OpSpec& spec, const ListedOp& listed) {
  for (size_t index = 0; index < std::min(spec.inputs.size(), listed.input_ranges.size()); ++index) {
    const Shape shape = spec.inputs[index].shape.value_or(Shape());
    for (size_t axis = 0; axis < std::min(shape.size(), listed.input_ranges[index].size()); ++axis) {
      const auto [least, most] = listed.input_ranges[index][axis];
      if (shape[axis] < least || (most != kUnknownDim && shape[axis] > most)) return false;
    }
  }
  return true;
}

std::set<std::string> keys_of(const Attributes& attributes) {
  std::set<std::string> keys;
  for (const Attribute& attribute : attributes) keys.insert(singleop::key_of(attribute));
  return keys;
}

// The first thing that differs, in the order of a chip's checks.
std::optional<Misuse> difference(const OpSpec& spec, const ListedOp& listed, Match match) {
  const auto agree = [&](const OperandSpec& given, const OperandSpec& other) { return agrees(given, other, match); };
  if (!std::ranges::equal(spec.inputs, listed.spec.inputs, agree)) return Misuse::operator_inputs;
  if (match == Match::exact && !is_within_ranges(spec, listed)) return Misuse::operator_inputs;
  if (!std::ranges::equal(spec.outputs, listed.spec.outputs, agree)) return Misuse::operator_outputs;
  if (match == Match::exact && keys_of(spec.attributes) != keys_of(listed.spec.attributes))
    return Misuse::operator_attributes;
  return std::nullopt;
}

const char* part_of(Misuse misuse) {
  if (misuse == Misuse::operator_inputs) return "inputs";
  return misuse == Misuse::operator_outputs ? "outputs" : "attributes";
}

}  // namespace

void load_op_folder(const std::string& path) {
  namespace fs = std::filesystem;
  std::error_code error;
  fs::recursive_directory_iterator entry(path, fs::directory_options::skip_permission_denied, error);
  for (; !error && entry != fs::recursive_directory_iterator(); entry.increment(error)) {
    if (entry.depth() >= kDeepestFolder) entry.disable_recursion_pending();
    std::error_code ignored;
    if (entry->path().extension() != ".om" || !entry->is_regular_file(ignored)) continue;
    try {
      OmInfo info;
      read_om(entry->path().string(), &info);
      if (!info.single_op.empty()) add(singleop::parse_listed_op(info.single_op));
    } catch (const Error& fault) {
      log(LogLevel::warning, "passing over '{}': {}", entry->path().filename().string(), fault.what());
    }
  }
  if (error) {
    fail(ErrorKind::io, "cannot read the folder '{}': {}. Make it with atc --singleop=LIST.json --output=FOLDER", path,
         error.message());
  }
  note_loaded_files();
}

void load_op_file(std::span<const std::byte> bytes) {
  OmInfo info;
  read_om(bytes, &info);
  require(!info.single_op.empty(),
          "this is a whole model, not a file of atc --singleop: load it with aclmdlLoadFromMem");
  add(singleop::parse_listed_op(info.single_op));
  note_loaded_files();
}

void record_compiled_op(ListedOp op) { add(std::move(op)); }

void require_listed(const OpSpec& spec, Match match) {
  if (!strict_mode()) return;
  auto& catalog = immortal<Catalog>();
  const std::lock_guard lock(catalog.mutex);
  const ListedOp* nearest = nullptr;
  Misuse fault = Misuse::no_such_operator;
  for (const auto& [key, listed] : catalog.by_name[spec.op]) {
    const std::optional<Misuse> differs = difference(spec, listed, match);
    if (!differs) return;
    if (*differs > fault) std::tie(fault, nearest) = std::pair(*differs, &listed);
  }
  const std::string finding = fmt::format(
      "a chip runs only operators that have been compiled, and {} has not{}. Add it to the list for atc --singleop and "
      "load the result with aclopSetModelDir, or call aclopCompile",
      to_string(spec),
      nearest == nullptr ? ""
                         : fmt::format(": its {} differ from those of {}", part_of(fault), to_string(nearest->spec)));
  if (catalog.has_loaded_files) fail_strictly(fault, "{}", finding);
  if (catalog.warned_of.insert(spec.op).second) log(LogLevel::warning, "strict mode: {}", finding);
}

}  // namespace jumar::runtime
