// AscendCL, as Jumar implements it on the CPU. This header brings in the others.
#ifndef JUMAR_ACL_H
#define JUMAR_ACL_H

#include "acl_base.h"
#include "acl_mdl.h"
#include "acl_op.h"
#include "acl_rt.h"

// The version of the interface, not of Jumar.
#define ACL_MAJOR_VERSION 1
#define ACL_MINOR_VERSION 2
#define ACL_PATCH_VERSION 0

#ifdef __cplusplus
extern "C" {
#endif

// Starts a session, once for the process. `configPath` is null, empty, or a file that holds a JSON object.
ACL_FUNC_VISIBILITY aclError aclInit(const char* configPath);
// Ends the session. What the program still holds can be released afterwards, and aclInit may be called again.
ACL_FUNC_VISIBILITY aclError aclFinalize(void);
// The ACL_*_VERSION values that the library was built with.
ACL_FUNC_VISIBILITY aclError aclrtGetVersion(int32_t* majorVersion, int32_t* minorVersion, int32_t* patchVersion);
// The cause of this thread's latest failure, or null if there has been none since the last call. The text lasts until
// the thread's next failure.
ACL_FUNC_VISIBILITY const char* aclGetRecentErrMsg(void);

#ifdef __cplusplus
}
#endif

#endif
