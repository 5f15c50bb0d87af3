#include "import/onnx/tensor_reader.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <filesystem>

#include "base/foreign_file.h"
#include "import/onnx/onnx.pb.h"

namespace jumar::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "ONNX's raw data is little-endian");

constexpr int kExternalLocation = 1;

// Sizes are compared before anything is allocated, so a few bytes cannot ask for a terabyte.
Tensor from_bytes(const TensorType& type, const std::string& bytes) {
  require(bytes.size() == type.bytes(), "it is {} and needs {} bytes, but has {}", type, type.bytes(), bytes.size());
  return Tensor::borrow(type, bytes.data()).clone();
}

// `stored` is the type that each item stands for, which differs from the tensor's for the 16-bit floats.
template <typename Item>
Tensor from_list(const TensorType& type, const google::protobuf::RepeatedField<Item>& list, DataType stored) {
  require(list.size() == type.count(), "it is {} and needs {} values, but has {}", type, type.count(), list.size());
  Tensor tensor(type);
  convert_elements(data_type_of<Item>(), list.data(), stored, tensor.data(), tensor.count());
  return tensor;
}

Tensor from_typed_list(const TensorType& type, const TensorProto& proto) {
  switch (type.element) {
    case DataType::float32:
      return from_list(type, proto.float_data(), type.element);
    case DataType::float64:
      return from_list(type, proto.double_data(), type.element);
    case DataType::int64:
      return from_list(type, proto.int64_data(), type.element);
    case DataType::uint32:
    case DataType::uint64:
      return from_list(type, proto.uint64_data(), type.element);
    case DataType::float16:
    case DataType::bfloat16:
      return from_list(type, proto.int32_data(), DataType::uint16);
    default:
      return from_list(type, proto.int32_data(), type.element);
  }
}

uint64_t parse_size(const TensorProto::Entry& entry) {
  const std::string& text = entry.value();
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  require(error == std::errc() && end == text.data() + text.size(), "its external {} is '{}', which is no size",
          entry.key(), text);
  return value;
}

}  // namespace

Tensor TensorReader::read(const TensorProto& proto) try {
  const TensorType type{data_type_from_onnx(proto.data_type()), {proto.dims().begin(), proto.dims().end()}};
  if (proto.data_location() == kExternalLocation) return read_external(proto, type);
  return proto.raw_data().empty() ? from_typed_list(type, proto) : from_bytes(type, proto.raw_data());
} catch (const Error& error) {
  rethrow_within(fmt::format("tensor '{}'", proto.name()), error);
}

Tensor TensorReader::read(const SparseTensorProto& proto) try {
  const Tensor values = read(proto.values());
  const Tensor indices = values.count() == 0 ? Tensor::list({}) : read(proto.indices());
  const TensorType type{values.element(), {proto.dims().begin(), proto.dims().end()}};
  // Each value has either its coordinates or its position in the flattened tensor.
  const Shape bounds = indices.rank() == 2 ? type.shape : Shape{type.count()};
  require(indices.count() == values.count() * std::ssize(bounds), "{} values do not fit indices of shape {}",
          values.count(), indices.shape());

  Tensor dense = Tensor::zeros(type);
  const size_t size = size_of(type.element);
  const std::vector<int64_t> coordinates = indices.to_vector<int64_t>();
  auto coordinate = coordinates.begin();
  for (int64_t item = 0; item < values.count(); ++item) {
    int64_t position = 0;
    for (const int64_t bound : bounds) {
      require(*coordinate >= 0 && *coordinate < bound, "index {} is outside shape {}", *coordinate, type.shape);
      position = position * bound + *coordinate++;
    }
    std::memcpy(dense.data() + position * size, values.data() + item * size, size);
  }
  return dense;
} catch (const Error& error) {
  rethrow_within(fmt::format("sparse tensor '{}'", proto.values().name()), error);
}

Tensor TensorReader::read_once(const TensorProto& proto) {
  Tensor& tensor = remembered_[&proto];
  if (!tensor.present()) tensor = read(proto);
  return tensor;
}

Tensor TensorReader::read_external(const TensorProto& proto, const TensorType& type) {
  std::string location;
  uint64_t offset = 0;
  uint64_t length = 0;
  for (const TensorProto::Entry& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() == "offset") offset = parse_size(entry);
    if (entry.key() == "length") length = parse_size(entry);
  }
  require(length == 0 || length == type.bytes(), "it is {} and needs {} bytes, but has {}", type, type.bytes(), length);

  const std::shared_ptr<const MappedFile>& file = open_beside_model(location);
  const std::span<const std::byte> bytes = file->bytes();
  if (offset > bytes.size() || type.bytes() > bytes.size() - offset) {
    fail(ErrorKind::damaged, "it needs {} bytes at offset {} of '{}', which has {} bytes and is {}", type.bytes(),
         offset, location, bytes.size(), identify_file(bytes).value_or("cut short"));
  }
  const Tensor tensor = Tensor::borrow(type, bytes.data() + offset, file);
  return offset % size_of(type.element) == 0 ? tensor : tensor.clone();
}

const std::shared_ptr<const MappedFile>& TensorReader::open_beside_model(const std::string& location) {
  namespace fs = std::filesystem;
  std::shared_ptr<const MappedFile>& file = files_[location];
  if (file) return file;

  const fs::path relative(location);
  require(!location.empty() && location.find('\0') == std::string::npos, "its external data has no file name");
  require(relative.is_relative() && std::ranges::none_of(relative, [](const fs::path& part) { return part == ".."; }),
          "its external data is at '{}', but must be in or below the model's folder", location);

  // In a download cache the model and its data are both links, which lie together only before they are followed. A link
  // to the model alone has the data beside its target.
  std::error_code ignored;
  fs::path path = fs::path(model_path_).parent_path() / relative;
  if (!fs::exists(path, ignored)) {
    const fs::path beside_target = fs::canonical(model_path_, ignored).parent_path() / relative;
    if (!beside_target.is_absolute() || !fs::exists(beside_target, ignored)) {
      fail(ErrorKind::io, "its external data '{}' is missing: keep that file with the model", path.string());
    }
    path = beside_target;
  }
  if (!fs::is_regular_file(path, ignored)) fail(ErrorKind::io, "its external data '{}' is not a file", path.string());
  file = MappedFile::open(path.string());
  return file;
}

}  // namespace jumar::onnx
