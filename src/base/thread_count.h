// A program's own choice of the size of ThreadPool::shared().
#pragma once

namespace jumar {

// In place of JUMAR_THREADS. Fails if the pool already has another size, which it gets when it is first used.
void set_shared_thread_count(int threads);

}  // namespace jumar
