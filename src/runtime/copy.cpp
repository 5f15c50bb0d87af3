#include "runtime/copy.h"

#include <cstring>

#include "base/trace.h"
#include "runtime/device.h"
#include "runtime/stream.h"
#include "runtime/strict.h"

namespace jumar::runtime {
namespace {

constexpr std::string_view kTarget = "the destination";
constexpr std::string_view kSource = "the source";

// One side of a copy.
struct Side {
  std::string_view what;
  Buffer whole;
  size_t pitch;

  Side(std::string_view name, const void* data, size_t row_pitch, const Copy& copy) : what(name), pitch(row_pitch) {
    require(copy.width <= pitch, "the width, {}, is more than {}'s pitch, {}", copy.width, what, pitch);
    require(copy.height - 1 <= (SIZE_MAX - copy.width) / pitch, "{} rows of {} bytes do not fit any memory",
            copy.height, pitch);
    whole = {const_cast<void*>(data), (copy.height - 1) * pitch + copy.width};
  }

  // Strict mode must not take the gaps between rows, which another copy may be filling, for a part of this one.
  std::vector<Buffer> parts(const Copy& copy) const {
    if (pitch == copy.width || !strict_mode()) return {whole};
    std::vector<Buffer> rows(copy.height);
    for (size_t row = 0; row < copy.height; ++row) {
      rows[row] = {static_cast<std::byte*>(whole.data) + row * pitch, copy.width};
    }
    return rows;
  }
};

std::string kind_name(bool from_device, bool to_device) {
  return fmt::format("ACL_MEMCPY_{}_TO_{}", from_device ? "DEVICE" : "HOST", to_device ? "DEVICE" : "HOST");
}

const char* direction_of(const Copy& copy) {
  if (copy.from_device) return copy.to_device ? "device to device" : "device to host";
  return copy.to_device ? "host to device" : "host to host";
}

void check_kind(const Copy& copy) {
  const std::optional<int> from = device_holding(copy.source);
  const std::optional<int> to = device_holding(copy.target);
  if (from.has_value() != copy.from_device || to.has_value() != copy.to_device) {
    fail_strictly(Misuse::memory_kind, "wrong copy kind {}: the source is {}, and the destination is {}; pass {}",
                  kind_name(copy.from_device, copy.to_device), describe_address(copy.source),
                  describe_address(copy.target), kind_name(from.has_value(), to.has_value()));
  }
  if (from && to && from != to && !has_peer_access(*from, *to) && !has_peer_access(*to, *from)) {
    fail_strictly(Misuse::bad_address,
                  "the source, {}, is on device {}, and the destination on device {}; call "
                  "aclrtDeviceEnablePeerAccess first",
                  describe_address(copy.source), *from, *to);
  }
}

}  // namespace

void copy_memory(const char* call, const Copy& copy, std::optional<Handle> stream) {
  if (copy.width == 0 || copy.height == 0) {
    if (stream) queue_of(*stream);
    return;
  }
  const Side target(kTarget, copy.target, copy.target_pitch, copy);
  const Side source(kSource, copy.source, copy.source_pitch, copy);
  const auto run = [copy, to = any_bytes(target.whole, kTarget).data(),
                    from = any_bytes(source.whole, kSource).data()] {
    const trace::Span span(trace::Kind::copy, direction_of(copy), {copy.width * copy.height, copy.source, copy.target});
    for (size_t row = 0; row < copy.height; ++row) {
      std::memmove(to + row * copy.target_pitch, from + row * copy.source_pitch, copy.width);
    }
  };
  if (strict_mode()) check_kind(copy);
  if (stream) return enqueue(*stream, {call, source.parts(copy), run, target.parts(copy)});
  if (strict_mode()) {
    for (const Buffer part : source.parts(copy)) check_synchronized(part, kSource, Access::read);
    for (const Buffer part : target.parts(copy)) check_synchronized(part, kTarget, Access::write);
  }
  run();
}

void fill_memory(const char* call, Buffer target, uint8_t value, std::optional<Handle> stream) {
  const auto run = [bytes = any_bytes(target, kTarget), value] {
    if (!bytes.empty()) std::memset(bytes.data(), value, bytes.size());
  };
  if (stream) return enqueue(*stream, {call, {}, run, {target}});
  check_synchronized(target, kTarget, Access::write);
  run();
}

}  // namespace jumar::runtime
