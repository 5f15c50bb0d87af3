// Every instruction that C++ cannot say. Hopper's have a plainer form for Ampere.
#pragma once

extern __shared__ __align__(128) unsigned char shared_memory[];

// A kernel starts while the one before it runs. Until this returns, it may touch only packed weights. Every thread
// must call it, or the kernel after could overtake the one before.
inline void await_predecessor() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\ngriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

// Keeps the compiler from putting the work for `value` off until after await_predecessor().
inline void compute_now(int& value) { asm volatile("" : "+r"(value)); }

// Into the second-level cache. Any address in a buffer will do, whatever is being written there.
inline void prefetch(const void* address) { asm volatile("prefetch.global.L2 [%0];" ::"l"(address)); }

// Both are multiples of 16.
inline void prefetch(const void* address, int bytes) {
#if __CUDA_ARCH__ >= 900
  asm volatile("cp.async.bulk.prefetch.L2.global [%0], %1;" ::"l"(address), "r"(bytes));
#else
  for (int offset = 0; offset < bytes; offset += 128) prefetch((const char*)address + offset);
#endif
}

// To shared memory. It writes zeros, and reads nothing, unless `is_inside`.
template <int kBytes>
inline void start_copy(void* target, const void* source, bool is_inside) {
  const unsigned to = __cvta_generic_to_shared(target);
  if constexpr (kBytes == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(source), "r"(is_inside ? 16 : 0));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2, %3;" ::"r"(to), "l"(source), "n"(kBytes),
                 "r"(is_inside ? kBytes : 0));
  }
}

inline void end_copy_group() { asm volatile("cp.async.commit_group;" ::: "memory"); }

template <int kLatest>
inline void await_copy_groups_but() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kLatest) : "memory");
}

// Without a fence: it only keeps a block's shared memory alive while the others read it.
inline void meet_cluster() { asm volatile("barrier.cluster.arrive.relaxed;\nbarrier.cluster.wait;" ::: "memory"); }

// The barrier's own fence would also wait for all that is on its way from global memory.
inline void sync_cluster() {
  asm volatile("fence.release.sync_restrict::shared::cta.cluster;" ::: "memory");
  meet_cluster();
}

template <typename T>
inline const T* in_block(const T* shared, int rank) {
  const T* mapped;
  asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(shared), "r"(rank));
  return mapped;
}

inline unsigned float16_pair(float low, float high) {
  unsigned pair;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

inline unsigned bfloat16_pair(float low, float high) {
  unsigned pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
}

inline unsigned to_tf32(float value) {
  unsigned bits;
  asm("cvt.rna.tf32.f32 %0, %1;" : "=r"(bits) : "f"(value));
  return bits;
}

inline float from_float16(unsigned short bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

#define MATRIX_PRODUCT(name, instruction)                                                                           \
  inline void name(float (&sum)[4], unsigned a0, unsigned a1, unsigned a2, unsigned a3, unsigned b0, unsigned b1) { \
    asm(instruction " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                              \
        : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])                                                    \
        : "r"(a0), "r"(a1), "r"(a2), "r"(a3), "r"(b0), "r"(b1));                                                    \
  }
MATRIX_PRODUCT(multiply_tf32, "mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32")
MATRIX_PRODUCT(multiply_float16, "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32")
MATRIX_PRODUCT(multiply_bfloat16, "mma.sync.aligned.m16n8k16.row.col.f32.bf16.bf16.f32")
