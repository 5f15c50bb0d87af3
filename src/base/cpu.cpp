#include "base/cpu.h"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <fstream>

#include "base/arithmetic.h"
#include "base/environment.h"
#include "base/error.h"

namespace jumar {
namespace {

constexpr std::string_view kIsaNames[] = {"scalar", "sse4", "avx2", "avx512", "neon"};

// The first `count` words of a kernel file as numbers: 0 for a missing word or one such as "max".
std::vector<int64_t> read_numbers(const std::string& path, size_t count) {
  std::vector<int64_t> numbers(count);
  std::ifstream file(path);
  std::string word;
  for (int64_t& number : numbers) {
    if (file >> word) number = std::strtoll(word.c_str(), nullptr, 10);
  }
  return numbers;
}

int64_t cache_size(int sysconf_name, int sysfs_index, int64_t usual) {
  if (const int64_t size = sysconf(sysconf_name); size > 0) return size;
  const int64_t kibibytes =
      read_numbers(fmt::format("/sys/devices/system/cpu/cpu0/cache/index{}/size", sysfs_index), 1)[0];
  return kibibytes > 0 ? kibibytes * 1024 : usual;
}

// The tightest quota, in cores, on this process's cgroup and its ancestors.
int64_t cgroup_quota() {
  int64_t cores = INT32_MAX;
  const auto limit = [&](int64_t quota, int64_t period) {
    if (quota > 0 && period > 0) cores = std::min(cores, divide_up(quota, period));
  };
  std::ifstream groups("/proc/self/cgroup");
  for (std::string line; std::getline(groups, line);) {
    const bool unified = line.starts_with("0::");
    if (!unified && line.find(":cpu,") == std::string::npos && line.find(":cpu:") == std::string::npos) continue;
    const size_t start = line.find('/');
    if (start == std::string::npos) continue;
    for (std::string path = line.substr(start);; path.resize(path.rfind('/'))) {
      if (unified) {
        const std::vector<int64_t> numbers = read_numbers("/sys/fs/cgroup" + path + "/cpu.max", 2);
        limit(numbers[0], numbers[1]);
      } else {
        const std::string prefix = "/sys/fs/cgroup/cpu" + path + "/cpu.cfs_";
        limit(read_numbers(prefix + "quota_us", 1)[0], read_numbers(prefix + "period_us", 1)[0]);
      }
      if (path.empty()) break;
    }
  }
  return cores;
}

}  // namespace

std::string to_string(Isa isa) { return std::string(kIsaNames[static_cast<size_t>(isa)]); }

std::vector<Isa> supported_isas() {
  std::vector<Isa> isas;
#ifdef __x86_64__
  // These checks include the operating system's support for the wider registers.
  __builtin_cpu_init();
  if (!__builtin_cpu_supports("sse4.2")) return isas;
#ifndef JUMAR_ONLY_AVX2
  isas.push_back(Isa::sse4);
#endif
  if (!__builtin_cpu_supports("avx2") || !__builtin_cpu_supports("fma") || !__builtin_cpu_supports("bmi2")) return isas;
  isas.push_back(Isa::avx2);
#ifndef JUMAR_ONLY_AVX2
  if (__builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw")) {
    isas.push_back(Isa::avx512);
  }
#endif
#elif defined(__aarch64__)
  isas.push_back(Isa::neon);
#endif
  return isas;
}

Isa default_isa() {
  const auto cap = static_cast<Isa>(environment_choice("JUMAR_ISA", kIsaNames).value_or(std::size(kIsaNames)));
  Isa best = Isa::scalar;
  for (const Isa isa : supported_isas()) {
    if (isa <= cap) best = isa;
  }
  return best;
}

CacheSizes cache_sizes() {
  static const CacheSizes sizes{cache_size(_SC_LEVEL1_DCACHE_SIZE, 0, 32 << 10),
                                cache_size(_SC_LEVEL2_CACHE_SIZE, 2, 512 << 10)};
  return sizes;
}

int usable_cores() {
  cpu_set_t mask;
  const int64_t cores =
      sched_getaffinity(0, sizeof mask, &mask) == 0 ? CPU_COUNT(&mask) : sysconf(_SC_NPROCESSORS_ONLN);
  return static_cast<int>(std::clamp<int64_t>(cores, 1, cgroup_quota()));
}

#ifdef __x86_64__
FlushSubnormals::FlushSubnormals() : saved_(__builtin_ia32_stmxcsr()) {
  constexpr uint32_t kFlushInputsAndResults = 0x8040;
  __builtin_ia32_ldmxcsr(saved_ | kFlushInputsAndResults);
}
FlushSubnormals::~FlushSubnormals() { __builtin_ia32_ldmxcsr(saved_); }
#else
// Arm's cores handle subnormals at full speed.
FlushSubnormals::FlushSubnormals() = default;
FlushSubnormals::~FlushSubnormals() = default;
#endif

}  // namespace jumar
