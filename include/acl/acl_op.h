// Single operators: one operator at a time, queued on a stream.
//
// A name means a plug-in's operator, Ascend's or ONNX's. Jumar compiles an operator when it is first called, and keeps
// the latest in a cache. Descriptions, attributes and aclDataBuffer objects may be destroyed as soon as a call returns;
// the device memory must last until the stream has run the operator.
#ifndef JUMAR_ACL_OP_H
#define JUMAR_ACL_OP_H

#include "acl_base.h"
#include "acl_rt.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct aclopAttr aclopAttr;
typedef struct aclopHandle aclopHandle;

// Every engine is the CPU.
typedef enum aclEngineType { ACL_ENGINE_SYS = 0, ACL_ENGINE_AICORE = 1, ACL_ENGINE_VECTOR = 2 } aclopEngineType;

// Loads the files that `atc --singleop` wrote to a folder. Strict mode then refuses other operators, as a chip does.
ACL_FUNC_VISIBILITY aclError aclopSetModelDir(const char* modelDir);
// The same for one such file in host memory, which is not needed afterwards.
ACL_FUNC_VISIBILITY aclError aclopLoad(const void* model, size_t modelSize);

// An empty set of attributes; null on failure.
ACL_FUNC_VISIBILITY aclopAttr* aclopCreateAttr(void);
// Does nothing for null.
ACL_FUNC_VISIBILITY void aclopDestroyAttr(const aclopAttr* attr);
// Each copies its value, and replaces an attribute of the same name.
ACL_FUNC_VISIBILITY aclError aclopSetAttrBool(aclopAttr* attr, const char* attrName, uint8_t attrValue);
ACL_FUNC_VISIBILITY aclError aclopSetAttrInt(aclopAttr* attr, const char* attrName, int64_t attrValue);
ACL_FUNC_VISIBILITY aclError aclopSetAttrFloat(aclopAttr* attr, const char* attrName, float attrValue);
ACL_FUNC_VISIBILITY aclError aclopSetAttrString(aclopAttr* attr, const char* attrName, const char* attrValue);
ACL_FUNC_VISIBILITY aclError aclopSetAttrDataType(aclopAttr* attr, const char* attrName, aclDataType attrValue);
ACL_FUNC_VISIBILITY aclError aclopSetAttrListBool(aclopAttr* attr, const char* attrName, int numValues,
                                                  const uint8_t* values);
ACL_FUNC_VISIBILITY aclError aclopSetAttrListInt(aclopAttr* attr, const char* attrName, int numValues,
                                                 const int64_t* values);
ACL_FUNC_VISIBILITY aclError aclopSetAttrListFloat(aclopAttr* attr, const char* attrName, int numValues,
                                                   const float* values);
ACL_FUNC_VISIBILITY aclError aclopSetAttrListString(aclopAttr* attr, const char* attrName, int numValues,
                                                    const char** values);
// `numValues` has the length of each list.
ACL_FUNC_VISIBILITY aclError aclopSetAttrListListInt(aclopAttr* attr, const char* attrName, int numLists,
                                                     const int* numValues, const int64_t* const values[]);

// Queues the operator. `attr` may be null, and so may the buffer of a constant or of an operand that is left out.
// An output's description gets the real shape if it has unknown dimensions, or if the shape depends on the input's
// data. Where only running the operator tells that shape, the call waits for the stream.
ACL_FUNC_VISIBILITY aclError aclopExecuteV2(const char* opType, int numInputs, aclTensorDesc* inputDesc[],
                                            aclDataBuffer* inputs[], int numOutputs, aclTensorDesc* outputDesc[],
                                            aclDataBuffer* outputs[], aclopAttr* attr, aclrtStream stream);
// The older form, which neither changes a description nor waits.
ACL_FUNC_VISIBILITY aclError aclopExecute(const char* opType, int numInputs, const aclTensorDesc* const inputDesc[],
                                          const aclDataBuffer* const inputs[], int numOutputs,
                                          const aclTensorDesc* const outputDesc[], aclDataBuffer* const outputs[],
                                          const aclopAttr* attr, aclrtStream stream);

// Gives the outputs' descriptions their shapes, and their types if those are undefined. A shape that cannot be told yet
// becomes {-2}. Only constants and short lists of integers in host memory are read; `inputs` may be null.
ACL_FUNC_VISIBILITY aclError aclopInferShape(const char* opType, int numInputs, aclTensorDesc* inputDesc[],
                                             aclDataBuffer* inputs[], int numOutputs, aclTensorDesc* outputDesc[],
                                             aclopAttr* attr);

// Compiles an operator for inputs of known shapes, so that running it looks nothing up.
ACL_FUNC_VISIBILITY aclError aclopCreateHandle(const char* opType, int numInputs,
                                               const aclTensorDesc* const inputDesc[], int numOutputs,
                                               const aclTensorDesc* const outputDesc[], const aclopAttr* opAttr,
                                               aclopHandle** handle);
// Queues it. Any number of threads and streams may share a handle.
ACL_FUNC_VISIBILITY aclError aclopExecWithHandle(aclopHandle* handle, int numInputs,
                                                 const aclDataBuffer* const inputs[], int numOutputs,
                                                 aclDataBuffer* const outputs[], aclrtStream stream);
// Work that is already queued still runs. Does nothing for null.
ACL_FUNC_VISIBILITY void aclopDestroyHandle(aclopHandle* handle);

// Queues a conversion to the element type of `dstDesc`. `truncate` has no effect: floats round to the nearest float,
// and towards zero to an integer.
ACL_FUNC_VISIBILITY aclError aclopCast(const aclTensorDesc* srcDesc, const aclDataBuffer* srcBuffer,
                                       const aclTensorDesc* dstDesc, aclDataBuffer* dstBuffer, uint8_t truncate,
                                       aclrtStream stream);
ACL_FUNC_VISIBILITY aclError aclopCreateHandleForCast(aclTensorDesc* srcDesc, aclTensorDesc* dstDesc, uint8_t truncate,
                                                      aclopHandle** handle);

#ifdef __cplusplus
}
#endif

#endif
