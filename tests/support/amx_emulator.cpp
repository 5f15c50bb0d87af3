#include "support/amx_emulator.h"

#include <cstdint>
#include <vector>

#include "base/cpu.h"

#ifdef __x86_64__
#include <signal.h>
#include <ucontext.h>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <cstring>

namespace jumar {

class AmxEmulator {
 public:
  static void install() {
    struct sigaction action{};
    action.sa_sigaction = [](int, siginfo_t*, void* context) {
      if (!step(static_cast<ucontext_t*>(context)->uc_mcontext.gregs)) signal(SIGILL, SIG_DFL);
    };
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGILL, &action, nullptr);
  }

 private:
  using Tile = uint32_t[16][16];
  enum Prefix : uint8_t { none, operand_size, repeat, repeat_unequal };

  struct Memory {
    char* base;
    int64_t stride;
    int length;  // of the whole instruction
  };

  static Memory memory_operand(const uint8_t* code, const greg_t* registers) {
    constexpr int kRegisters[] = {REG_RAX, REG_RCX, REG_RDX, REG_RBX, REG_RSP, REG_RBP, REG_RSI, REG_RDI,
                                  REG_R8,  REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15};
    const int mode = code[4] >> 6;
    const bool has_index = (code[4] & 7) == 4;
    const int base = (has_index ? code[5] : code[4]) & 7;
    const bool is_relative = mode == 0 && base == 5;
    Memory memory{nullptr, 0, has_index ? 6 : 5};
    int32_t distance = mode == 1 ? static_cast<int8_t>(code[memory.length]) : 0;
    if (mode == 2 || is_relative) std::memcpy(&distance, code + memory.length, 4);
    memory.length += mode == 1 ? 1 : mode == 2 || is_relative ? 4 : 0;
    const greg_t start =
        is_relative ? registers[REG_RIP] + memory.length : registers[kRegisters[base + (~code[1] >> 2 & 8)]];
    memory.base = std::bit_cast<char*>(start + distance);
    if (has_index) memory.stride = registers[kRegisters[(code[5] >> 3 & 7) + (~code[1] >> 3 & 8)]] << (code[5] >> 6);
    return memory;
  }

  static float flushed(float value) { return std::fabs(value) < FLT_MIN ? 0 : value; }

  static void multiply_floats(Tile& c, const Tile& a, const Tile& b) {
    float weights[32][16];
    const auto half = [](uint32_t word, int which) { return flushed(std::bit_cast<float>(word >> 16 * which << 16)); };
    for (int i = 0; i < 32 * 16; ++i) weights[i / 16][i % 16] = half(b[i / 32][i % 16], i / 16 % 2);
    for (int m = 0; m < 16; ++m) {
      float sums[2][16] = {};
      for (int k = 0; k < 32; ++k) {
        const float x = half(a[m][k / 2], k % 2);
        for (int n = 0; n < 16; ++n) sums[k % 2][n] = flushed(sums[k % 2][n] + x * weights[k][n]);
      }
      for (int n = 0; n < 16; ++n) {
        c[m][n] = std::bit_cast<uint32_t>(flushed(std::bit_cast<float>(c[m][n]) + flushed(sums[0][n] + sums[1][n])));
      }
    }
  }

  static void multiply_bytes(Tile& c, const Tile& a, const Tile& b) {
    for (int m = 0; m < 16; ++m) {
      for (int k = 0; k < 64; ++k) {
        const int shift = k % 4 * 8;
        for (int n = 0; n < 16; ++n)
          c[m][n] += (a[m][k / 4] >> shift & 0xFF) * static_cast<int8_t>(b[k / 4][n] >> shift);
      }
    }
  }

  static bool step(greg_t* registers) {
    static thread_local Tile tiles[8];
    static thread_local bool is_configured = false;
    const auto* code = std::bit_cast<const uint8_t*>(registers[REG_RIP]);
    if (code[0] != 0xC4 || (code[1] & 0x1F) != 2) return false;
    const int prefix = code[2] & 3;
    const bool has_memory = code[4] >> 6 != 3;
    const Memory memory = has_memory ? memory_operand(code, registers) : Memory{nullptr, 0, 5};
    Tile& tile = tiles[code[4] >> 3 & 7];
    if (code[3] == 0x49 && prefix == none) {  // ldtilecfg and tilerelease
      is_configured = has_memory && memory.base[0] == 1 && std::count(memory.base + 48, memory.base + 56, 16) == 8;
      std::memset(tiles, 0, sizeof tiles);
    } else if (!is_configured) {
      return false;
    } else if (code[3] == 0x49 && prefix == repeat_unequal) {
      std::memset(tile, 0, sizeof tile);
    } else if (code[3] == 0x4B) {
      for (int row = 0; row < 16; ++row) {
        char* place = memory.base + row * memory.stride;
        prefix == repeat ? std::memcpy(place, tile[row], 64) : std::memcpy(tile[row], place, 64);
      }
    } else if (code[3] == 0x5C && prefix == repeat) {
      multiply_floats(tile, tiles[code[4] & 7], tiles[~code[2] >> 3 & 7]);
    } else if (code[3] == 0x5E && prefix == operand_size) {
      multiply_bytes(tile, tiles[code[4] & 7], tiles[~code[2] >> 3 & 7]);
    } else {
      return false;
    }
    registers[REG_RIP] += memory.length;
    return true;
  }
};

bool can_test_amx() {
  const std::vector<Isa> isas = supported_isas();
  if (std::ranges::count(isas, Isa::amx) != 0) return true;
  if (std::ranges::count(isas, Isa::avx512) == 0 || !__builtin_cpu_supports("avx512bf16")) return false;
  AmxEmulator::install();
  return true;
}

}  // namespace jumar
#else
namespace jumar {
bool can_test_amx() { return false; }
}  // namespace jumar
#endif
