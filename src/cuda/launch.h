// One launch of a kernel: a file of kernels/, the macros that fit it to a problem, and its arguments. A row makes it
// when its step runs, since only then are the operands' pitches and alignments known.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "device/candidate.h"
#include "device/stream.h"

namespace jumar::cuda {

// Elements in the card's memory, along some axes.
struct View {
  View(const void* start, DataType type, Shape axis_sizes, Shape axis_strides)
      : data(start), element(type), sizes(std::move(axis_sizes)), strides(std::move(axis_strides)) {}
  View(const Operand& operand, const TensorType& type);

  View broadcast_to(const Shape& shape) const;
  void narrow(int64_t axis, int64_t start, int64_t count, int64_t step = 1);
  // Whether each `lanes` elements, counted in row-major order, are one aligned vector.
  bool has_vectors(int64_t lanes) const;

  const void* data;
  DataType element;
  Shape sizes;
  Shape strides;
};

bool is_aligned(const void* address, size_t bytes);
std::string type_name(DataType element);  // in a kernel
std::string literal(float value);

class Launch {
 public:
  // `kernel` names a file, and the function in it. Sizes are compiled in, unless they are certain to change.
  Launch(std::string_view kernel, Variation sizes) : kernel_(kernel), sizes_vary_(sizes == Variation::certain) {}

  void define(std::string_view name, std::string_view text);
  void define(std::string_view name, int64_t value) { define(name, std::to_string(value)); }

  // Each gives an expression, which may read the kernel's `arguments`.
  std::string size(int64_t value);
  std::string number(float value);  // never compiled in
  std::string pointer(const void* address, DataType element);
  std::string offset(const Shape& sizes, const Shape& strides, std::string_view index);  // of a row-major index
  std::string element(const View& view, std::string_view index);

  const std::string& kernel() const { return kernel_; }
  std::string source() const;
  std::vector<std::byte> arguments() const;

  int64_t blocks = 1;
  int64_t threads = 256;
  int64_t cluster = 1;  // so many neighbouring blocks run at once, and can read each other's shared memory
  int64_t shared_bytes = 0;

 private:
  std::string kernel_;
  bool sizes_vary_;
  std::string definitions_;
  std::vector<const void*> pointers_;
  std::vector<int32_t> sizes_;
};

// What a kernel leaves behind when it meets an index that is out of range.
struct IndexFault {
  const Node* node;  // null if none has
  int64_t index;
  int64_t size;
};

// The stream of every Gpu.
class LaunchStream : public Stream {
 public:
  static LaunchStream& of(const Operands& operands) { return static_cast<LaunchStream&>(*operands.stream); }

  virtual void add(Launch launch) = 0;
  virtual IndexFault* fault() = 0;  // for kernels to write, and finish() to report
};

}  // namespace jumar::cuda
