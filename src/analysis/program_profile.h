// The profile of the program that has loaded this library. There is at most one at a time, and any thread may call
// these.
#pragma once

#include <cstdint>
#include <string>

namespace jumar::analysis {

// `jumar profile -- PROGRAM` names a folder in this variable.
inline constexpr const char* kProfileVariable = "JUMAR_PROFILE";

// Who asked for the profile.
enum class Requester : uint8_t { nobody, command, config, calls };
Requester profile_requester();

// Makes a new folder inside `folder`, which the files go to when the profile is closed or the process exits. For the
// command, SIGINT and SIGTERM also close it, unless the program handles them.
void open_profile(const std::string& folder, Requester requester);
// These do nothing if there is no profile.
void set_recording(bool on);
void close_profile();

}  // namespace jumar::analysis
