// What this machine's CPU offers: instruction sets, caches and usable cores.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace jumar {

// `scalar` has no SIMD kernels: everything runs on the reference tier.
enum class Isa : uint8_t { scalar, sse4, avx2, avx512, neon };

std::string to_string(Isa isa);
// The SIMD instruction sets that this CPU runs, weakest first.
std::vector<Isa> supported_isas();
// The best supported one that JUMAR_ISA allows.
Isa default_isa();

// Per core, in bytes.
struct CacheSizes {
  int64_t level1;
  int64_t level2;
};
CacheSizes cache_sizes();

// The cores in the affinity mask, capped by the cgroup's CPU quota.
int usable_cores();

// While it lives, this thread's arithmetic takes subnormal floats as zero. Products use it: trained weights do hold
// subnormals, and Intel's cores take over a hundred cycles for each multiplication that meets one.
class FlushSubnormals {
 public:
  FlushSubnormals();
  ~FlushSubnormals();
  FlushSubnormals(const FlushSubnormals&) = delete;
  FlushSubnormals& operator=(const FlushSubnormals&) = delete;

 private:
  uint32_t saved_ = 0;
};

}  // namespace jumar
