// AMX's instructions. They are in assembly, so that the compiler can use them nowhere else. All eight tiles have 16
// rows of 64 bytes. Tiles are not renamed: a load waits for the last use of its tile, so it should come as late as it
// can.
#pragma once

#include <cstdint>

namespace jumar::kernels {

// While one lives, this thread's tiles are ours, and they start as zeros. Another library may use them in between, and
// tiles that are released need not be saved when the system stops the thread.
class TileSession {
 public:
  TileSession() {
    struct alignas(64) Settings {
      uint8_t palette = 1;
      uint8_t unused[15] = {};
      uint16_t row_bytes[16] = {64, 64, 64, 64, 64, 64, 64, 64};
      uint8_t rows[16] = {16, 16, 16, 16, 16, 16, 16, 16};
    };
    static constexpr Settings kSettings;
    asm volatile("ldtilecfg %0" : : "m"(kSettings));
  }
  ~TileSession() { asm volatile("tilerelease"); }
  TileSession(const TileSession&) = delete;
  TileSession& operator=(const TileSession&) = delete;
};

template <int Tile>
[[gnu::always_inline]] inline void load_tile(const void* first_row, int64_t stride = 64) {
  asm volatile("tileloadd (%0,%1,1), %%tmm%c2" : : "r"(first_row), "r"(stride), "i"(Tile) : "memory");
}

template <int Tile>
[[gnu::always_inline]] inline void store_tile(void* first_row, int64_t stride) {
  asm volatile("tilestored %%tmm%c2, (%0,%1,1)" : : "r"(first_row), "r"(stride), "i"(Tile) : "memory");
}

template <int Tile>
[[gnu::always_inline]] inline void clear_tile() {
  asm volatile("tilezero %%tmm%c0" : : "i"(Tile));
}

// Sums += A * B, where a row of B has the next two numbers of each column.
template <int Sums, int A, int B>
[[gnu::always_inline]] inline void multiply_bfloat16_tiles() {
  asm volatile("tdpbf16ps %%tmm%c0, %%tmm%c1, %%tmm%c2" : : "i"(B), "i"(A), "i"(Sums));
}

// The same for unsigned bytes and fours of signed ones.
template <int Sums, int A, int B>
[[gnu::always_inline]] inline void multiply_byte_tiles() {
  asm volatile("tdpbusd %%tmm%c0, %%tmm%c1, %%tmm%c2" : : "i"(B), "i"(A), "i"(Sums));
}

}  // namespace jumar::kernels
