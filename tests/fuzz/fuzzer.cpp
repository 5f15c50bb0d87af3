// libFuzzer's hooks, for the target in JUMAR_FUZZ_TARGET. tools/fuzz.py runs it.
//
// Changing a byte of a model nearly always breaks a length around it, so the mutator edits fields and numbers instead.
#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <new>
#include <random>

#include "targets.h"
#include "wire.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t room);

// Clang 18 and later spell this function's symbol otherwise than GCC, which built the system's fmt.
#if defined(__clang__) && FMT_VERSION < 100000
template void fmt::detail::vformat_to<char>(buffer<char>&, string_view, basic_format_args<FMT_BUFFER_CONTEXT(char)>,
                                            locale_ref);
#endif

namespace jumar::fuzz {
namespace {

std::string_view target;

class Mutator {
 public:
  explicit Mutator(unsigned seed) : random_(seed) {}

  std::string mutate(std::string_view input) {
    std::vector<Field> parts = parse_fields(input).value_or(std::vector<Field>());
    if (parts.empty()) return std::string(input);
    const bool model_is_fixed = target == "aipp" || target == "flags" || target == "bank";
    Field& part = model_is_fixed ? parts.front() : target == "om" && below(4) != 0 ? parts.back() : any_of(parts);
    for (size_t edits = 1 + below(4) / 2 * below(3); edits > 0; --edits) {
      if (part.number == kPlain) {
        mutate_plain(part.bytes);
      } else {
        mutate_message(part.bytes);
      }
    }
    return to_wire(parts);
  }

  // Puts a field of `other` where `message` has one of the same path.
  void graft(std::string& message, std::string_view other, int depth = 0) {
    auto fields = parse_fields(message);
    auto offered = parse_fields(other);
    if (!fields || !offered || offered->empty() || (depth == 1 && target != "onnx" && target != "om")) {
      const size_t start = below(other.size() + 1);
      message.replace(below(message.size() + 1), below(32), other.substr(start, below(128)));
      return;
    }
    const Field& scion = any_of(*offered);
    std::vector<Field*> places;
    for (Field& field : *fields) {
      if (field.number == scion.number && field.type == scion.type) places.push_back(&field);
    }
    if (places.empty() || (depth > 1 && below(5) == 0)) {
      fields->push_back(scion);
    } else if (depth < 2 || (depth < kDeepest && is_message(scion.bytes) && below(3) != 0)) {
      if (scion.type == WireType::bytes) graft(any_of(places)->bytes, scion.bytes, depth + 1);
    } else {
      *any_of(places) = scion;
    }
    message = to_wire(*fields);
  }

 private:
  static constexpr int kDeepest = 16;

  size_t below(size_t count) { return random_() % count; }
  template <typename List>
  auto any_of(List& list) -> decltype(list[0]) {
    return list[below(std::size(list))];
  }

  static bool is_name(std::string_view bytes) {
    return std::ranges::all_of(bytes, [](unsigned char letter) { return std::isgraph(letter) != 0; });
  }
  static bool is_message(std::string_view bytes) { return !is_name(bytes) && parse_fields(bytes); }

  int64_t other_number(int64_t number) {
    const auto bits = static_cast<uint64_t>(number);
    const uint64_t power = uint64_t{1} << (below(2) == 0 ? any_of(kEdges) : below(64));
    const uint64_t choices[] = {0,         1,         ~uint64_t{0}, bits + 1,  bits - 1, bits * 2, -bits, below(9) - 4,
                                below(24), below(70), power,        power - 1, -power};
    return static_cast<int64_t>(any_of(choices));
  }

  void mutate_bytes(std::string& bytes) {
    const size_t size = bytes.size();
    bytes.resize(size + 32);
    bytes.resize(LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(bytes.data()), size, bytes.size()));
  }

  // Of a tensor, whose size stays.
  void mutate_element(std::string& bytes) {
    using Limits = std::numeric_limits<float>;
    const float reals[] = {0, -1, 0.5F, 1e-30F, 1e10F, -1e30F, Limits::infinity(), Limits::quiet_NaN()};
    const size_t size = bytes.size() >= 8 && below(2) == 0 ? 8 : 4;
    if (bytes.size() < size) return;
    char* element = &bytes[below(std::min<size_t>(bytes.size() / size, below(2) == 0 ? 64 : SIZE_MAX)) * size];
    int64_t number = 0;
    std::memcpy(&number, element, size);
    number = other_number(number);
    std::memcpy(element, size == 4 && below(2) == 0 ? static_cast<const void*>(&any_of(reals)) : &number, size);
  }

  void mutate_plain(std::string& text) {
    if (target == "om") return below(8) == 0 ? mutate_bytes(text) : mutate_element(text);
    const size_t start = text.find_first_of("0123456789", below(text.size() + 1));
    if (start == std::string::npos || target == "picture" || below(2) == 0) return mutate_bytes(text);
    const size_t length = text.find_first_not_of("0123456789", start) - start;
    const std::string before = text.substr(start, length);
    const std::string after = std::to_string(other_number(std::strtoll(before.c_str(), nullptr, 10)));
    // Here alone, or wherever it stands.
    const bool is_everywhere = below(3) == 0;
    for (size_t at = is_everywhere ? text.find(before) : start; at != std::string::npos;) {
      text.replace(at, before.size(), after);
      at = is_everywhere ? text.find(before, at + after.size()) : std::string::npos;
    }
  }

  void mutate_leaf(std::string& bytes) {
    std::optional<std::vector<uint64_t>> list = parse_varints(bytes);
    if (is_name(bytes) && !bytes.empty()) {
      // Another tensor, operator or attribute.
      std::string& kept = any_of(names_);
      if (below(4) == 0) return mutate_bytes(bytes);
      return kept.empty() ? void(kept = bytes) : std::swap(kept, bytes);
    }
    if (!list || list->size() > 24 || (bytes.size() % 4 == 0 && below(2) == 0)) return mutate_element(bytes);
    if (list->empty() || below(5) == 0) list->push_back(1);
    if (below(6) == 0) {
      list->pop_back();
    } else {
      uint64_t& item = any_of(*list);
      item = other_number(static_cast<int64_t>(item));
    }
    bytes.clear();
    for (const uint64_t item : *list) append_varint(bytes, item);
  }

  struct Branch {
    Field field;
    std::vector<Branch> parts;  // if the field is a message
  };
  struct Place {
    std::vector<Branch>* siblings;
    size_t index;
    Branch& branch() const { return (*siblings)[index]; }
  };

  static std::vector<Branch> unfold(std::string_view message, int depth) {
    std::vector<Branch> branches;
    if (depth > kDeepest || is_name(message)) return branches;
    for (Field& field : parse_fields(message).value_or(std::vector<Field>())) {
      std::vector<Branch> parts =
          field.type == WireType::bytes ? unfold(field.bytes, depth + 1) : std::vector<Branch>();
      branches.push_back({std::move(field), std::move(parts)});
    }
    return branches;
  }

  static std::string fold(std::vector<Branch>& branches) {
    std::vector<Field> fields;
    for (Branch& branch : branches) {
      if (!branch.parts.empty()) branch.field.bytes = fold(branch.parts);
      fields.push_back(std::move(branch.field));
    }
    return to_wire(fields);
  }

  // Numbers are listed several times: sizes and attributes are where the faults are.
  static void list_places(std::vector<Branch>& branches, std::vector<Place>& places) {
    for (size_t index = 0; index < branches.size(); ++index) {
      Branch& branch = branches[index];
      const bool is_number = branch.parts.empty() && (branch.field.bytes.empty() || !is_name(branch.field.bytes));
      places.insert(places.end(), is_number ? 5 : 1, {&branches, index});
      list_places(branch.parts, places);
    }
  }

  void mutate_message(std::string& message) {
    std::vector<Branch> tree = unfold(message, 0);
    std::vector<Place> places;
    list_places(tree, places);
    if (places.empty()) return mutate_bytes(message);
    const Place place = any_of(places);
    Field& field = place.branch().field;
    if (!place.branch().parts.empty() || below(8) == 0) {
      if (below(2) == 0) {
        place.siblings->push_back(place.branch());
      } else {
        place.siblings->erase(place.siblings->begin() + static_cast<int64_t>(place.index));
      }
    } else if (field.type == WireType::varint) {
      // Changing a size wherever it stands keeps a model valid, and so reaches the kernels.
      const Field before = field;
      field.integer = other_number(static_cast<int64_t>(field.integer));
      for (const Place& other : below(3) == 0 ? places : std::vector<Place>()) {
        Field& twin = other.branch().field;
        if (twin.type == before.type && twin.number == before.number && twin.integer == before.integer) twin = field;
      }
    } else if (field.type == WireType::bytes) {
      mutate_leaf(field.bytes);
    } else {
      mutate_element(field.bytes);
    }
    message = fold(tree);
  }

  static constexpr size_t kEdges[] = {15, 16, 30, 31, 32, 40, 62, 63};
  static inline std::string names_[64];  // NOLINT(readability-identifier-naming)
  std::mt19937 random_;
};

std::string_view text_of(const uint8_t* data, size_t size) { return {reinterpret_cast<const char*>(data), size}; }

size_t hand_over(const std::string& result, uint8_t* data, size_t room) {
  return result.size() > room ? 0 : result.copy(reinterpret_cast<char*>(data), room);
}

}  // namespace
}  // namespace jumar::fuzz

using namespace jumar::fuzz;

// As under `ulimit -v`. AddressSanitizer's own operator would end the process.
void* operator new(size_t bytes) {
  void* block = bytes < (size_t{64} << 20) ? std::malloc(bytes) : nullptr;
  return block != nullptr ? block : throw std::bad_alloc();
}
void* operator new(size_t bytes, const std::nothrow_t& /*tag*/) noexcept { return std::malloc(bytes); }
void operator delete(void* block) noexcept { std::free(block); }
void operator delete(void* block, size_t /*bytes*/) noexcept { std::free(block); }

extern "C" {

int LLVMFuzzerInitialize(int* /*count*/, char*** /*arguments*/) {
  const char* name = std::getenv("JUMAR_FUZZ_TARGET");
  target = name != nullptr ? name : "onnx";
  prepare();
  return 0;
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  run_target(target, text_of(data, size));
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t room, unsigned seed) {
  const size_t changed = hand_over(Mutator(seed).mutate(text_of(data, size)), data, room);
  return changed != 0 ? changed : size;
}

size_t LLVMFuzzerCustomCrossOver(const uint8_t* data, size_t size, const uint8_t* other, size_t other_size,
                                 uint8_t* result, size_t room, unsigned seed) {
  std::string mixed(text_of(data, size));
  // libFuzzer asks for a graft half of the time, but few grafts leave a valid model.
  if (seed % 4 != 0) return hand_over(Mutator(seed).mutate(mixed), result, room);
  Mutator(seed).graft(mixed, text_of(other, other_size));
  return hand_over(mixed, result, room);
}
}
