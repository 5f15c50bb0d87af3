#include "runtime/aipp.h"

#include <algorithm>

#include "base/memory.h"
#include "runtime/stream.h"
#include "runtime/strict.h"

namespace jumar::runtime {
namespace {

constexpr uint64_t kLargestBatch = 1 << 16;

void check_picture(const AippParameters::Picture& picture, int64_t channels) {
  const AippSettings& settings = picture.settings;
  check_aipp(settings, channels);
  const AippSize cropped = settings.cropped_size();
  require(settings.resized == AippSize() || picture.resize_input == cropped,
          "aclmdlSetAIPPScfParams says that it resizes {}x{}, but the picture is {}x{} at that step",
          picture.resize_input.width, picture.resize_input.height, cropped.width, cropped.height);
  if (strict_mode() && settings.format == AippFormat::yuv420sp && (settings.crop_left | settings.crop_top) % 2 != 0) {
    fail(ErrorKind::invalid, "strict mode: a crop of YUV420SP_U8 must start at even coordinates, not at ({}, {})",
         settings.crop_left, settings.crop_top);
  }
}

// Sizes that vary are checked by the run, which knows them.
std::vector<std::byte> checked_table(const ModelPort& port, const AippParameters& parameters) {
  const int64_t channels = port.aipp->node.attributes.integer("channels");
  std::vector<AippSettings> settings;
  settings.reserve(parameters.pictures.size());
  for (const AippParameters::Picture& picture : parameters.pictures) {
    check_picture(picture, channels);
    settings.push_back(picture.settings);
  }
  std::vector<std::byte> table(aipp_table_bytes(std::ssize(settings)));
  write_aipp_table(settings, table);
  if (port.aipp->node.attributes.has("size")) {
    std::array<int64_t, 4> output = port.aipp->output_shape(port.type.shape);
    if (output[0] == kUnknownDim) output[0] = 1;
    check_aipp_table(table, output, static_cast<int64_t>(port.bytes));
  }
  return table;
}

}  // namespace

AippParameters::AippParameters(uint64_t batch) {
  require(0 < batch && batch <= kLargestBatch, "the batch size is {}, but must be from 1 to {}", batch, kLargestBatch);
  pictures.resize(batch);
}

AippParameters::Picture& AippParameters::picture(uint64_t index) {
  require(index < pictures.size(), "the batch index is {}, but the parameters are for {} picture(s)", index,
          pictures.size());
  return pictures[index];
}

std::optional<size_t> aipp_pictures_input(const Signature& signature, size_t table_input) {
  for (size_t index = 0; index < signature.inputs.list.size(); ++index) {
    const std::optional<InputAipp>& aipp = signature.inputs.list[index].aipp;
    if (aipp && aipp->table_input == table_input) return index;
  }
  return std::nullopt;
}

void set_dynamic_aipp(const Signature& signature, const Dataset& inputs, size_t index,
                      const AippParameters& parameters) {
  const ModelPort& port = signature.inputs.at(index);
  require(port.has_dynamic_aipp(), "{} has no dynamic AIPP: that needs atc --insert_op_conf with aipp_mode: dynamic",
          port.label);
  const std::vector<std::byte> table = checked_table(port, parameters);

  const size_t table_input = *port.aipp->table_input;
  const ModelPort& table_port = signature.inputs.at(table_input);
  require(table.size() <= table_port.bytes,
          "the AIPP parameters are for {} pictures, which is more than the model's batch", parameters.pictures.size());
  require(table_input < inputs.buffers.size(), "the dataset has no buffer for {}: add one first", table_port.label);
  const Buffer& buffer = Handles<Buffer>::borrow(inputs.buffers[table_input]);
  require(buffer.size >= table_port.bytes, "{} needs {} bytes, but its buffer has {}", table_port.label,
          table_port.bytes, buffer.size);
  const Buffer used{buffer.data, table.size()};
  const std::span<std::byte> target = device_bytes(used, table_port.label);
  check_synchronized(used, table_port.label, Access::write);
  std::ranges::copy(table, target.begin());
}

std::shared_ptr<std::byte> check_short_pictures(const InputAipp& aipp, const TensorType& type,
                                                std::span<const std::byte> pictures, std::span<const std::byte> table,
                                                std::span<void* const> outputs, std::span<const size_t> output_bytes) {
  check_aipp_table(table, aipp.output_shape(type.shape), std::ssize(pictures));
  const auto start = reinterpret_cast<uintptr_t>(pictures.data());
  for (size_t index = 0; index < output_bytes.size(); ++index) {
    const auto output = reinterpret_cast<uintptr_t>(outputs[index]);
    if (start >= output + output_bytes[index] || output >= start + type.bytes()) continue;
    std::shared_ptr<std::byte> copy = allocate(type.bytes());
    std::ranges::copy(pictures, copy.get());
    return copy;
  }
  return nullptr;
}

}  // namespace jumar::runtime
