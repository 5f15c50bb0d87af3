#include "device/weight_store.h"

#include <algorithm>
#include <map>

#include "base/arithmetic.h"
#include "base/memory.h"
#include "device/device.h"

namespace jumar {
namespace {

// Weights are carved from slabs in the order of their use, so that small layers share huge pages too. Slabs double
// from the smallest to the largest, which keeps a small model small.
constexpr size_t kSmallestSlab = size_t{64} << 10;
constexpr size_t kLargestSlab = size_t{32} << 20;
constexpr size_t kLargeForm = size_t{256} << 10;

// As by Winograd's transform, whose tile depends on the sizes.
bool is_enlarged(size_t bytes, const TensorType& source) {
  return bytes >= std::max(kLargeForm, source.bytes() / 2 * 3);
}

// The forms that stores give each other, by their source's content and their layout.
class SharedForms {
 public:
  static SharedForms& get() {
    static auto* const forms = new SharedForms;  // never destroyed, since threads may outlive main()
    return *forms;
  }

  std::shared_ptr<const void> find(const std::string& key) {
    const auto lock = lock_briefly(this);
    const auto found = forms_.find(key);
    return found != forms_.end() ? found->second.lock() : nullptr;
  }

  void add(std::string key, const std::shared_ptr<const void>& form) {
    const auto lock = lock_briefly(this);
    if (forms_.size() >= sweep_at_) {
      std::erase_if(forms_, [](const auto& entry) { return entry.second.expired(); });
      sweep_at_ = 2 * forms_.size();
    }
    forms_[std::move(key)] = form;
  }

 private:
  std::map<std::string, std::weak_ptr<const void>> forms_;
  size_t sweep_at_ = 0;
};

}  // namespace

std::shared_ptr<const void> WeightStore::find(const Tensor& source, const std::string& name) {
  const auto lock = lock_briefly(this);
  const auto entry = entries_.find(source.data());
  if (entry == entries_.end()) return nullptr;
  for (const Form& form : entry->second.forms) {
    if (form.name == name && form.type == source.type() && !form.content.expired()) return form.content.lock();
  }
  return nullptr;
}

void WeightStore::remember(const Tensor& source, const std::string& name, const std::shared_ptr<const void>& content,
                           size_t bytes, bool keeps) {
  const auto lock = lock_briefly(this);
  Entry& entry = entries_[source.data()];
  if (!entry.source.present()) entry.source = source;
  std::erase_if(entry.forms, [](const Form& form) { return form.content.expired(); });
  entry.forms.push_back({source.type(), name, content, keeps ? content : nullptr, bytes});
}

std::shared_ptr<const std::byte> WeightStore::pack(const Tensor& source, const std::string& layout, size_t bytes,
                                                   FunctionRef<void(std::byte*)> fill) {
  return place(source, layout, bytes, [&](size_t aligned_bytes) {
    std::shared_ptr<std::byte> room = carve(aligned_bytes, is_enlarged(aligned_bytes, source.type()));
    fill(room.get());
    return room;
  });
}

std::shared_ptr<const std::byte> WeightStore::upload(const Device& device, const Tensor& source,
                                                     const std::string& layout, size_t bytes,
                                                     FunctionRef<void(std::byte*)> fill) {
  return place(source, "uploaded " + layout, bytes, [&](size_t aligned_bytes) {
    const std::shared_ptr<std::byte> staged = allocate(aligned_bytes);
    fill(staged.get());
    std::shared_ptr<std::byte> room = device.allocate(aligned_bytes);
    device.copy_in(staged.get(), room.get(), bytes);
    return room;
  });
}

std::shared_ptr<const std::byte> WeightStore::upload(const Device& device, const Tensor& source) {
  return upload(device, source, "as it is", source.bytes(),
                [&](std::byte* to) { std::copy_n(source.data(), source.bytes(), to); });
}

std::shared_ptr<const std::byte> WeightStore::place(const Tensor& source, const std::string& layout, size_t bytes,
                                                    FunctionRef<std::shared_ptr<std::byte>(size_t)> make) {
  std::shared_ptr<const void> packed = find(source, layout);
  if (!packed) {
    const std::scoped_lock turn(packing_);
    if (packed = find(source, layout); !packed) {
      bytes = round_up(static_cast<int64_t>(std::max<size_t>(bytes, 1)), kAlignment);
      bytes_ += bytes;
      std::string key;
      if (hash_ != nullptr) {
        key = fmt::format("{:x} {} {}", hash_({source.data(), source.bytes()}), source.type(), layout);
        packed = SharedForms::get().find(key);
      }
      if (!packed) {
        packed = use_ == Use::measuring ? std::make_shared<std::byte>() : make(bytes);
        if (hash_ != nullptr) SharedForms::get().add(std::move(key), packed);
      }
      remember(source, layout, packed, bytes, /*keeps=*/use_ == Use::measuring);
    }
  }
  return use_ == Use::measuring ? nullptr : std::static_pointer_cast<const std::byte>(packed);
}

std::shared_ptr<std::byte> WeightStore::carve(size_t bytes, bool is_apart) {
  if (is_apart && use_ == Use::changing) return allocate(bytes);
  const auto lock = lock_briefly(this);
  spare_ = spare_.subspan(std::min(spare_.size(), -reinterpret_cast<uintptr_t>(spare_.data()) % kAlignment));
  if (spare_.size() < bytes) {
    const size_t size = std::max(bytes, std::clamp(2 * bytes_, kSmallestSlab, kLargestSlab));
    slab_ = allocate(size);
    spare_ = {slab_.get(), size};
  }
  std::byte* start = spare_.data();
  spare_ = spare_.subspan(bytes);
  // With a count of its own, which tells whether a binding still uses the piece.
  return {start, [slab = slab_](std::byte*) mutable { slab.reset(); }};
}

void WeightStore::keep(const Tensor& source, const std::shared_ptr<const void>& form) {
  const auto lock = lock_briefly(this);
  const auto entry = entries_.find(source.data());
  if (entry == entries_.end()) return;
  for (Form& known : entry->second.forms) {
    if (!known.content.owner_before(form) && !form.owner_before(known.content)) known.kept = form;
  }
}

void WeightStore::let_go(Tensor source) {
  const auto lock = lock_briefly(this);
  if (source.sharers() == 2) entries_.erase(source.data());
}

std::vector<std::shared_ptr<const void>> WeightStore::compact_forms() const {
  std::vector<std::shared_ptr<const void>> forms;
  const auto lock = lock_briefly(this);
  for (const auto& [address, entry] : entries_) {
    for (const Form& form : entry.forms) {
      if (form.bytes < 16 * kLargeForm || !is_enlarged(form.bytes, form.type)) forms.push_back(form.content.lock());
    }
  }
  return forms;
}

void WeightStore::forget_unused() {
  std::vector<Entry> unused;  // freed after the lock
  const auto lock = lock_briefly(this);
  for (auto entry = entries_.begin(); entry != entries_.end();) {
    const auto is_bound = [](const Form& form) {
      return form.bytes > 0 && form.content.use_count() > (form.kept ? 1 : 0);
    };
    if (std::ranges::any_of(entry->second.forms, is_bound)) {
      ++entry;
    } else {
      unused.push_back(std::move(entry->second));
      entry = entries_.erase(entry);
    }
  }
}

}  // namespace jumar
