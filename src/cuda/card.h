// The process's first card, through the driver. It shares the primary context with PyTorch and other users of CUDA.
#pragma once

#include <mutex>
#include <unordered_map>

#include "cuda/gpu.h"
#include "cuda/libraries.h"

namespace jumar::cuda {

class Card : public Gpu {
 public:
  // Makes the card's context the thread's, and then gives the thread its own back. If that fails, so do the calls
  // within.
  class Entered {
   public:
    explicit Entered(const Card& card) : is_in_(driver().cuCtxPushCurrent(card.context_) == CUDA_SUCCESS) {}
    ~Entered();
    Entered(const Entered&) = delete;
    Entered& operator=(const Entered&) = delete;

   private:
    bool is_in_;
  };

  explicit Card(CUdevice device);

  std::shared_ptr<std::byte> allocate(size_t bytes) const override;
  void copy_in(const void* host, std::byte* target, size_t bytes) const override;
  void copy_out(const std::byte* source, void* host, size_t bytes) const override;
  std::unique_ptr<Stream> open_stream() const override;
  std::string description() const override;

  bool owns(const void* address) const;
  // Those that are new are compiled on all cores. Each stays loaded.
  std::vector<CUfunction> functions_for(std::span<const Launch> launches) const;

 private:
  void copy_and_wait(const void* source, void* target, size_t bytes) const;

  CUdevice device_;
  CUcontext context_ = nullptr;
  CUstream copies_ = nullptr;
  mutable std::mutex loading_;
  mutable std::unordered_map<std::string, CUfunction> functions_;  // by source
};

}  // namespace jumar::cuda
