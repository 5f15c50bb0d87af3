#include "runtime/dataset.h"

namespace jumar::runtime {

using Descs = Handles<TensorDesc>;

Dataset::~Dataset() {
  for (const Slot& slot : slots_) {
    if (Descs::contains(slot.handle)) Descs::remove(slot.handle);
  }
}

void Dataset::check_index(size_t index) const {
  require(index < buffers.size(), "there is no buffer {}: the dataset has {}", index, buffers.size());
}

TensorDesc& Dataset::desc_at(size_t index) {
  if (slots_.size() <= index) slots_.resize(index + 1);
  if (!slots_[index].desc) slots_[index].desc = std::make_shared<TensorDesc>();
  return *slots_[index].desc;
}

void Dataset::describe(size_t index, const TensorDesc& desc) {
  check_index(index);
  const std::lock_guard lock(mutex_);
  TensorDesc& own = desc_at(index);
  own = desc;
  own.rest_of_list.clear();
  results_.reset();
}

void Dataset::describe_results(const std::shared_ptr<const TensorTypes>& types) {
  const std::lock_guard lock(mutex_);
  if (results_ == types) return;
  for (size_t index = 0; index < types->size(); ++index) {
    desc_at(index) = {.element = (*types)[index].element, .shape = (*types)[index].shape};
  }
  results_ = types;
}

std::optional<Shape> Dataset::shape_of(size_t index) const {
  const std::lock_guard lock(mutex_);
  if (index >= slots_.size() || !slots_[index].desc) return std::nullopt;
  return slots_[index].desc->shape;
}

Handle Dataset::description_of(size_t index) {
  check_index(index);
  const std::lock_guard lock(mutex_);
  if (index >= slots_.size() || !slots_[index].desc) return Handle::null;
  Slot& slot = slots_[index];
  if (!Descs::contains(slot.handle)) slot.handle = Descs::add(slot.desc);  // some programs destroy what they are given
  return slot.handle;
}

}  // namespace jumar::runtime
