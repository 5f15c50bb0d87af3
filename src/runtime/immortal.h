// The runtime's global state is never destroyed: programs call in from static destructors, and from threads that are
// still running while the process exits. For the same reason, its thread_local variables have no destructors.
#pragma once

namespace jumar::runtime {

template <typename State>
State& immortal() {
  static auto* const state = new State();
  return *state;
}

}  // namespace jumar::runtime
