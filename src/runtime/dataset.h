// The buffers for a model's inputs or outputs, and what is known of their shapes.
#pragma once

#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "om/shape_limits.h"
#include "ops/operator.h"
#include "runtime/handle.h"
#include "runtime/tensor_desc.h"

namespace jumar::runtime {

class Dataset {
 public:
  static constexpr const char* kNoun = "dataset";

  ~Dataset();

  std::vector<Handle> buffers;  // of Handles<Buffer>
  // The gear that the program has chosen for these inputs, by its key.
  GearKind gear_kind = GearKind::none;
  Shape gear;

  void check_index(size_t index) const;  // fails unless there is such a buffer

  // A buffer's description comes from the program or from a run, which may be on a stream's thread.
  void describe(size_t index, const TensorDesc& desc);
  void describe_results(const std::shared_ptr<const TensorTypes>& types);
  std::optional<Shape> shape_of(size_t index) const;
  // It stays the dataset's, and follows later runs. Handle::null if there is none.
  Handle description_of(size_t index);

 private:
  struct Slot {
    std::shared_ptr<TensorDesc> desc;
    Handle handle = Handle::null;  // once the program has asked
  };
  TensorDesc& desc_at(size_t index);

  mutable std::mutex mutex_;
  std::vector<Slot> slots_;
  std::shared_ptr<const TensorTypes> results_;  // what the slots say, so that a run which repeats it writes nothing
};

}  // namespace jumar::runtime
