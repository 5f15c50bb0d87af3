// How a Model is to run.
#pragma once

#include <span>
#include <string>

#include "base/cpu.h"
#include "base/thread_pool.h"
#include "device/devices.h"
#include "device/weight_store.h"

namespace jumar {

// `reference` runs the graph as it stands, on reference kernels alone. `cpu` has Jumar's own kernels by their cost
// models, and `automatic` follows the tuning bank first. A library gets every node that it accepts.
enum class Backend : uint8_t { automatic, reference, cpu, onednn, arm_compute };
std::string to_string(Backend backend);
// Both fail if that is a library which is not there.
Backend backend_named(std::string_view name);
Backend default_backend();  // from JUMAR_BACKEND

class Tuning;

struct EngineOptions {
  Backend backend = default_backend();
  Isa isa = default_isa();
  ThreadPool* pool = &ThreadPool::shared();
  // The caller's memory for the packed weights and for the arena of a model with static inputs. It must outlive the
  // model and its plans. What does not fit is allocated.
  std::span<std::byte> weight_memory;
  std::span<std::byte> work_memory;
  Tuning* tuning = nullptr;  // in place of the tuning bank; it must outlive the model
  // Whether a random operator with a seed draws the same in every run, and does not go on to new numbers.
  bool repeats_seeded_draws = false;
  const Device* device = &default_device();
  // Whether it shares packed weights with other such models, wherever their constants are equal.
  bool shares_weights = false;
  Permission permission;  // a Model takes its graph's

  bool uses_kernels() const { return backend != Backend::reference && isa != Isa::scalar; }
  RewriteTarget target() const;
  WeightStore::ContentHash content_hash() const;
};

}  // namespace jumar
