// AscendCL's devices, contexts, streams and memory.
#ifndef JUMAR_ACL_RT_H
#define JUMAR_ACL_RT_H

#include "acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum aclrtRunMode { ACL_DEVICE = 0, ACL_HOST = 1 } aclrtRunMode;

typedef enum aclrtTsId { ACL_TS_ID_AICORE = 0, ACL_TS_ID_AIVECTOR = 1, ACL_TS_ID_RESERVED = 2 } aclrtTsId;

// Mind that "complete" is 0 here and 1 in aclrtEventRecordedStatus.
typedef enum aclrtEventStatus {
  ACL_EVENT_STATUS_COMPLETE = 0,
  ACL_EVENT_STATUS_NOT_READY = 1,
  ACL_EVENT_STATUS_RESERVED = 2
} aclrtEventStatus;

typedef enum aclrtEventRecordedStatus {
  ACL_EVENT_RECORDED_STATUS_NOT_READY = 0,
  ACL_EVENT_RECORDED_STATUS_COMPLETE = 1
} aclrtEventRecordedStatus;

typedef enum aclrtEventWaitStatus {
  ACL_EVENT_WAIT_STATUS_COMPLETE = 0,
  ACL_EVENT_WAIT_STATUS_NOT_READY = 1,
  ACL_EVENT_WAIT_STATUS_RESERVED = 0xffff
} aclrtEventWaitStatus;

typedef enum aclrtCallbackBlockType { ACL_CALLBACK_NO_BLOCK = 0, ACL_CALLBACK_BLOCK = 1 } aclrtCallbackBlockType;

typedef enum aclrtMemcpyKind {
  ACL_MEMCPY_HOST_TO_HOST = 0,
  ACL_MEMCPY_HOST_TO_DEVICE = 1,
  ACL_MEMCPY_DEVICE_TO_HOST = 2,
  ACL_MEMCPY_DEVICE_TO_DEVICE = 3
} aclrtMemcpyKind;

typedef enum aclrtMemMallocPolicy {
  ACL_MEM_MALLOC_HUGE_FIRST = 0,
  ACL_MEM_MALLOC_HUGE_ONLY = 1,
  ACL_MEM_MALLOC_NORMAL_ONLY = 2,
  ACL_MEM_MALLOC_HUGE_FIRST_P2P = 3,
  ACL_MEM_MALLOC_HUGE_ONLY_P2P = 4,
  ACL_MEM_MALLOC_NORMAL_ONLY_P2P = 5
} aclrtMemMallocPolicy;

typedef enum aclrtMemAttr {
  ACL_DDR_MEM = 0,
  ACL_HBM_MEM = 1,
  ACL_DDR_MEM_HUGE = 2,
  ACL_DDR_MEM_NORMAL = 3,
  ACL_HBM_MEM_HUGE = 4,
  ACL_HBM_MEM_NORMAL = 5,
  ACL_DDR_MEM_P2P_HUGE = 6,
  ACL_DDR_MEM_P2P_NORMAL = 7,
  ACL_HBM_MEM_P2P_HUGE = 8,
  ACL_HBM_MEM_P2P_NORMAL = 9
} aclrtMemAttr;

typedef enum aclrtGroupAttr {
  ACL_GROUP_AICORE_INT = 0,
  ACL_GROUP_AIV_INT = 1,
  ACL_GROUP_AIC_INT = 2,
  ACL_GROUP_SDMANUM_INT = 3,
  ACL_GROUP_ASQNUM_INT = 4,
  ACL_GROUP_GROUPID_INT = 5
} aclrtGroupAttr;

// Always ACL_HOST, so programs copy to and from the device as they would with a PCIe card.
ACL_FUNC_VISIBILITY aclError aclrtGetRunMode(aclrtRunMode* runMode);

// How many devices there are. They are numbered from 0.
ACL_FUNC_VISIBILITY aclError aclrtGetDeviceCount(uint32_t* count);
// Makes the device's default context this thread's current one, creating it and its default stream if need be.
ACL_FUNC_VISIBILITY aclError aclrtSetDevice(int32_t deviceId);
// Undoes one aclrtSetDevice. The last one destroys the default context.
ACL_FUNC_VISIBILITY aclError aclrtResetDevice(int32_t deviceId);
// The device of this thread's current context.
ACL_FUNC_VISIBILITY aclError aclrtGetDevice(int32_t* deviceId);
// Waits for the work of the current context.
ACL_FUNC_VISIBILITY aclError aclrtSynchronizeDevice(void);

// Creates a context with a default stream, and makes it this thread's current one.
ACL_FUNC_VISIBILITY aclError aclrtCreateContext(aclrtContext* context, int32_t deviceId);
// Destroys a context that aclrtCreateContext made.
ACL_FUNC_VISIBILITY aclError aclrtDestroyContext(aclrtContext context);
// Chooses the context for this thread's further calls. Threads may share one.
ACL_FUNC_VISIBILITY aclError aclrtSetCurrentContext(aclrtContext context);
// Fails with ACL_ERROR_RT_CONTEXT_NULL if this thread has none.
ACL_FUNC_VISIBILITY aclError aclrtGetCurrentContext(aclrtContext* context);

// Creates a stream in the current context.
ACL_FUNC_VISIBILITY aclError aclrtCreateStream(aclrtStream* stream);
// Destroys a stream that aclrtCreateStream made.
ACL_FUNC_VISIBILITY aclError aclrtDestroyStream(aclrtStream stream);
// Waits for the stream's work. Null means the current context's default stream.
ACL_FUNC_VISIBILITY aclError aclrtSynchronizeStream(aclrtStream stream);

// Allocates uninitialised memory on the current device, aligned to 64 bytes. `size` must not be 0. The policy is only
// a hint.
ACL_FUNC_VISIBILITY aclError aclrtMalloc(void** devPtr, size_t size, aclrtMemMallocPolicy policy);
// Frees what aclrtMalloc gave.
ACL_FUNC_VISIBILITY aclError aclrtFree(void* devPtr);
// Allocates uninitialised host memory, aligned to 64 bytes. `size` must not be 0.
ACL_FUNC_VISIBILITY aclError aclrtMallocHost(void** hostPtr, size_t size);
// Frees what aclrtMallocHost gave.
ACL_FUNC_VISIBILITY aclError aclrtFreeHost(void* hostPtr);
// Copies `count` bytes to `dst`, which has room for `destMax`.
ACL_FUNC_VISIBILITY aclError aclrtMemcpy(void* dst, size_t destMax, const void* src, size_t count,
                                         aclrtMemcpyKind kind);
// Sets `count` bytes to the low byte of `value`. `devPtr` has room for `maxCount`, and may be host memory.
ACL_FUNC_VISIBILITY aclError aclrtMemset(void* devPtr, size_t maxCount, int32_t value, size_t count);

#ifdef __cplusplus
}
#endif

#endif
