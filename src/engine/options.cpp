#include "engine/options.h"

#include <algorithm>

#include "base/environment.h"
#include "base/text.h"
#include "device/library.h"
#include "om/layout.h"

namespace jumar {
namespace {

constexpr std::string_view kBackendNames[] = {"auto", "reference", "cpu", "onednn", "arm_compute"};

Backend available(size_t index, std::string_view chooser) {
  const std::string_view name = kBackendNames[index];
  if (is_library(name) && library_state(name).module == nullptr) {
    fail(ErrorKind::unsupported, "{} is '{}', but {}", chooser, name, library_state(name).absence);
  }
  return static_cast<Backend>(index);
}

}  // namespace

std::string to_string(Backend backend) { return std::string(kBackendNames[static_cast<size_t>(backend)]); }

Backend backend_named(std::string_view name) {
  const auto* const found = std::ranges::find(kBackendNames, name);
  require(found != std::end(kBackendNames), "the back end is '{}', but must be one of: {}", name,
          join(std::vector<std::string>(std::begin(kBackendNames), std::end(kBackendNames)), ", "));
  return available(found - kBackendNames, "the back end");
}

Backend default_backend() {
  return available(environment_choice("JUMAR_BACKEND", kBackendNames).value_or(0), "JUMAR_BACKEND");
}

WeightStore::ContentHash EngineOptions::content_hash() const { return shares_weights ? om::hash : nullptr; }

RewriteTarget EngineOptions::target() const {
  return {isa, pool->size(), is_library(to_string(backend)), permission.precision};
}

}  // namespace jumar
