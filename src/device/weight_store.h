// Where packed weights live. All steps, shapes and programs of a model find the same packed copy here.
#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <unordered_map>

#include "base/function_ref.h"
#include "base/locks.h"
#include "base/tensor.h"
#include "base/thread_pool.h"

namespace jumar {

class Device;

// Any number of threads may use one. Only those that have something to pack wait for each other. A packed form lasts as
// long as a binding holds it.
class WeightStore {
 public:
  enum class Use : uint8_t {
    lasting,    // forms go all together, so they lie side by side in the order of their use
    changing,   // a form that a transform has enlarged is a block of its own, which is freed with its last binding
    measuring,  // pack() counts bytes and returns null
  };
  using ContentHash = uint64_t (*)(std::span<const std::byte>);

  // Uses `memory` first, if the caller has some. Stores with a `hash` give each other the forms of equal constants.
  explicit WeightStore(ThreadPool& pool, std::span<std::byte> memory = {}, Use use = Use::lasting,
                       ContentHash hash = nullptr)
      : pool_(pool), spare_(memory), use_(use), hash_(hash) {}

  // The constant `source` in the form that `layout` names. If it is not here yet, `fill` writes it to `bytes` of
  // aligned, uninitialised memory. The layout must name everything that the content depends on besides the source.
  std::shared_ptr<const std::byte> pack(const Tensor& source, const std::string& layout, size_t bytes,
                                        FunctionRef<void(std::byte*)> fill);

  template <typename T>
  std::shared_ptr<const T> pack(const Tensor& source, const std::string& layout, int64_t count,
                                FunctionRef<void(T*)> fill) {
    const auto packed = pack(source, layout, count * sizeof(T), [&](std::byte* to) { fill(reinterpret_cast<T*>(to)); });
    return {packed, reinterpret_cast<const T*>(packed.get())};
  }

  // The same in a device's memory. Without a `fill`, it is the constant as it is.
  std::shared_ptr<const std::byte> upload(const Device& device, const Tensor& source, const std::string& layout,
                                          size_t bytes, FunctionRef<void(std::byte*)> fill);
  std::shared_ptr<const std::byte> upload(const Device& device, const Tensor& source);

  // For a form that is one of a few, whatever sizes come: it outlasts its bindings, until forget_unused().
  void keep(const Tensor& source, const std::shared_ptr<const void>& form);

  // What `make` finds out about the constant `source`, remembered under `name`.
  template <typename T>
  std::shared_ptr<const T> study(const Tensor& source, const std::string& name, FunctionRef<T()> make) {
    if (const auto known = find(source, name)) return std::static_pointer_cast<const T>(known);
    const auto made = std::make_shared<const T>(make());
    remember(source, name, made, 0, /*keeps=*/true);
    return made;
  }

  ThreadPool& pool() const { return pool_; }  // for packing
  size_t bytes() const { return bytes_; }     // of all that was packed so far

  // All forms but large ones that a transform has enlarged, which other sizes are less likely to want.
  std::vector<std::shared_ptr<const void>> compact_forms() const;
  // Lets go of the sources of which no form is left.
  void forget_unused();
  // Frees a constant that has been packed, unless a graph still has it and so may ask for it again.
  void let_go(Tensor source);

 private:
  struct Form {
    TensorType type;  // views of one constant share its address
    std::string name;
    std::weak_ptr<const void> content;
    std::shared_ptr<const void> kept;
    size_t bytes;
  };
  struct Entry {
    Tensor source;  // held, so that no other constant can get its address
    std::vector<Form> forms;
  };

  std::shared_ptr<const void> find(const Tensor& source, const std::string& name);
  void remember(const Tensor& source, const std::string& name, const std::shared_ptr<const void>& content, size_t bytes,
                bool keeps);
  std::shared_ptr<const std::byte> place(const Tensor& source, const std::string& layout, size_t bytes,
                                         FunctionRef<std::shared_ptr<std::byte>(size_t aligned_bytes)> make);
  std::shared_ptr<std::byte> carve(size_t bytes, bool is_apart);

  ThreadPool& pool_;
  Turn packing_;
  std::atomic<size_t> bytes_ = 0;
  // These three are under lock_briefly().
  std::shared_ptr<std::byte> slab_;  // null while spare_ is the caller's memory
  std::span<std::byte> spare_;
  std::unordered_map<const void*, Entry> entries_;
  Use use_;
  ContentHash hash_;
};

}  // namespace jumar
