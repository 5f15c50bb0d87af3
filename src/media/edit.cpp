#include "media/edit.h"

#include <algorithm>
#include <exception>
#include <vector>

#include "base/thread_pool.h"

namespace jumar::media {
namespace {

// Whether no byte that one of the edits writes is read by any, or written by another.
bool are_independent(std::span<const Edit> edits) {
  struct Memory {
    uintptr_t begin;
    uintptr_t end;
    bool is_written;
  };
  std::vector<Memory> planes;
  for (const Edit& edit : edits) {
    for (const Frame* frame : {&edit.source, &edit.target}) {
      for (int plane = 0; plane < info(frame->format).planes; ++plane) {
        const Size size = plane_size(frame->format, plane, frame->size);
        planes.push_back({reinterpret_cast<uintptr_t>(frame->row(plane, 0)),
                          reinterpret_cast<uintptr_t>(frame->row(plane, size.height - 1) + size.width),
                          frame == &edit.target});
      }
    }
  }
  std::ranges::sort(planes, {}, &Memory::begin);
  uintptr_t used_end = 0;
  uintptr_t written_end = 0;
  for (const auto& [begin, end, is_written] : planes) {
    if (begin < (is_written ? used_end : written_end)) return false;
    used_end = std::max(used_end, end);
    if (is_written) written_end = std::max(written_end, end);
  }
  return true;
}

void apply_one(const Edit& edit) {
  std::optional<FrameBuffer> copy;
  if (!are_independent({&edit, 1})) {
    convert(edit.source, copy.emplace(edit.source.format, edit.source.size, edit.source.colours).frame());
  }
  convert(copy ? copy->frame() : edit.source, edit.from, edit.target, edit.to, edit.interpolation);
  if (edit.border) fill_border(edit.target, edit.to, *edit.border);
}

}  // namespace

void apply(std::span<const Edit> edits) {
  // A batch's crops are mostly too small to share out by rows.
  ThreadPool& pool = ThreadPool::shared();
  if (pool.size() == 1 || std::ssize(edits) < pool.size() || !are_independent(edits)) {
    for (const Edit& edit : edits) apply_one(edit);
    return;
  }
  std::vector<std::exception_ptr> failures(edits.size());
  pool.parallel_for(std::ssize(edits), [&](int64_t index, int) {
    try {
      apply_one(edits[index]);
    } catch (...) {
      failures[index] = std::current_exception();
    }
  });
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace jumar::media
