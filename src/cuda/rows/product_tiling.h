// How kernels/product.cuh shares a product out among blocks and warps.
#pragma once

#include <string>
#include <vector>

#include "cuda/gpu.h"

namespace jumar::cuda {

struct ProductSizes {
  int64_t matrices;
  int64_t rows;
  int64_t depth;
  int64_t columns;
  DataType format;       // of the factors
  int64_t weight_bytes;  // of one, as it is loaded
};

// The members are the kernel's macros.
struct ProductTiling {
  int64_t rows;
  int64_t columns;
  int64_t warps_down;
  int64_t warps_across;
  int64_t warps_deep;
  int64_t steps;
  int64_t splits = 1;
  int64_t stages = 2;
  int64_t shared_bytes = 0;

  int64_t threads() const { return 32 * warps_down * warps_across * warps_deep; }
  int64_t blocks(const ProductSizes& sizes) const;
  int64_t resident_blocks(const ProductSizes& sizes) const;  // as far as registers go
  std::string name() const;
};

// The fastest first, by a model of the card.
std::vector<ProductTiling> product_tilings(const ProductSizes& sizes, const CardFacts& card);

}  // namespace jumar::cuda
