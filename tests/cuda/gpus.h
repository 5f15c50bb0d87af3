// The devices of the GPU's tests: the card, if there is one, and a stand-in that only compiles kernels.
#pragma once

#include <gtest/gtest.h>

#include "cuda/gpu.h"

namespace jumar::cuda {

// Its tests skip without a card, and say why. With JUMAR_DEVICE=cuda they fail instead.
class OnCard : public testing::Test {
 protected:
  void SetUp() override;

  const Device* card = nullptr;
};

// Its memory is the host's. What its kernels would write stays as it was.
class CompilingGpu : public Gpu {
 public:
  using Gpu::Gpu;

  std::shared_ptr<std::byte> allocate(size_t bytes) const override;
  void copy_in(const void* host, std::byte* target, size_t bytes) const override;
  void copy_out(const std::byte* source, void* host, size_t bytes) const override;
  std::unique_ptr<Stream> open_stream() const override;

  bool compiles = true;
  mutable std::vector<std::string> sources;  // of every launch
  mutable int replays = 0;
};

inline constexpr CardFacts kAmpere{86, 82, 99 << 10};
inline constexpr CardFacts kHopper{90, 132, 227 << 10};

}  // namespace jumar::cuda
