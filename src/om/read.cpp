// Reading a .om file: the second half of om.h. Checksums catch accidents only, so everything behind them is checked
// too.
#include <algorithm>
#include <climits>
#include <cstring>

#include "base/counted_message.h"
#include "base/file.h"
#include "base/foreign_file.h"
#include "base/limits.h"
#include "base/memory.h"
#include "graph/edit.h"
#include "om/file_data.h"
#include "om/layout.h"
#include "om/om.h"
#include "om/om.pb.h"

namespace jumar {
namespace om {
namespace {

class Decoder {
 public:
  // `constant` gives the tensor at an offset in the data section.
  Decoder(uint64_t data_size, FunctionRef<Tensor(const TensorType&, uint64_t)> constant)
      : data_size_(data_size), constant_(constant) {}

  Graph decode(const GraphProto& proto, int nesting) const {
    require(nesting <= kMaxNesting, "subgraphs are nested over {} deep", kMaxNesting);
    Graph graph{.name = proto.name()};
    for (const ValueProto& value : proto.values()) {
      graph.add_value(value.name(), value.has_tensor() ? decode(value.tensor()) : Tensor());
    }
    for (const NodeProto& node : proto.nodes()) graph.nodes.push_back(decode(node, nesting));
    for (const PortProto& port : proto.inputs()) graph.inputs.push_back(decode(port));
    for (const PortProto& port : proto.outputs()) graph.outputs.push_back(decode(port));
    for (const EntryProto& entry : proto.metadata()) graph.metadata.emplace_back(entry.key(), entry.value());
    if (proto.has_precision()) {
      graph.permission = {precision_named(proto.precision()), to_vector<std::string>(proto.kept_nodes())};
    }
    return graph;
  }

 private:
  template <typename Item, typename List>
  static std::vector<Item> to_vector(const List& list) {
    return {list.begin(), list.end()};
  }

  Tensor decode(const TensorProto& proto) const {
    Tensor placeholder = Tensor::placeholder({data_type_from_onnx(proto.element()), to_vector<int64_t>(proto.dims())});
    if (!proto.has_offset()) return placeholder;
    const TensorType& type = placeholder.type();
    const uint64_t offset = proto.offset();
    require(offset % kFileAlignment == 0 && offset <= data_size_ && type.bytes() <= data_size_ - offset,
            "a {} constant at offset {} is misaligned or outside the {} bytes of data", type, offset, data_size_);
    return constant_(type, offset);
  }

  Node decode(const NodeProto& proto, int nesting) const {
    Node node{.name = proto.name(),
              .op = proto.op(),
              .version = proto.version(),
              .inputs = to_vector<ValueId>(proto.inputs()),
              .outputs = to_vector<ValueId>(proto.outputs()),
              .merged = to_vector<std::string>(proto.merged())};
    for (const AttributeProto& attribute : proto.attributes()) node.attributes.set(decode(attribute, nesting));
    return node;
  }

  Attribute decode(const AttributeProto& proto, int nesting) const {
    const std::string& name = proto.name();
    switch (proto.content_case()) {
      case AttributeProto::kInteger:
        return {name, proto.integer()};
      case AttributeProto::kReal:
        return {name, proto.real()};
      case AttributeProto::kText:
        return {name, proto.text()};
      case AttributeProto::kTensor:
        require(proto.tensor().has_offset(), "the tensor of attribute '{}' has no data", name);
        return {name, decode(proto.tensor())};
      case AttributeProto::kGraph:
        return {name, std::make_shared<const Graph>(decode(proto.graph(), nesting + 1))};
      case AttributeProto::kIntegers:
        return {name, to_vector<int64_t>(proto.integers().items())};
      case AttributeProto::kReals:
        return {name, to_vector<float>(proto.reals().items())};
      case AttributeProto::kTexts:
        return {name, to_vector<std::string>(proto.texts().items())};
      case AttributeProto::CONTENT_NOT_SET:
        break;
    }
    fail(ErrorKind::invalid, "attribute '{}' has no value", name);
  }

  static Port decode(const PortProto& proto) {
    Port port{.name = proto.name(), .value = proto.value(), .format = proto.format(), .source = proto.source()};
    if (proto.element() != 0) port.element = data_type_from_onnx(proto.element());
    if (!proto.has_shape()) return port;
    port.shape = to_vector<int64_t>(proto.shape().items());
    port.axis_names = to_vector<std::string>(proto.axis_names());
    Shape smallest = *port.shape;
    std::ranges::replace(smallest, kUnknownDim, 1);
    Tensor::placeholder({DataType::uint8, smallest});  // refuses a negative or absurd shape
    return port;
  }

  uint64_t data_size_;
  FunctionRef<Tensor(const TensorType&, uint64_t)> constant_;
};

ShapeLimits decode_limits(const ModelProto& model) {
  const auto list = [](const Integers& proto) { return Shape(proto.items().begin(), proto.items().end()); };
  require(model.gear_kind() >= 0 && model.gear_kind() <= static_cast<int>(GearKind::dims), "its gears are of kind {}",
          model.gear_kind());
  ShapeLimits limits{.kind = static_cast<GearKind>(model.gear_kind())};
  for (const GearProto& proto : model.gears()) {
    Gear& gear = limits.gears.emplace_back(Gear{.key = list(proto.key())});
    for (const Integers& shape : proto.inputs()) gear.inputs.push_back(list(shape));
  }
  for (const RangeProto& proto : model.ranges()) limits.ranges.push_back({list(proto.lowest()), list(proto.highest())});
  return limits;
}

// `subject` names the model in messages.
Header read_header(Bytes bytes, const std::string& subject) {
  if (!is_om(bytes)) {
    const bool is_onnx = !bytes.empty() && bytes[0] == std::byte{0x08};
    fail(ErrorKind::damaged, "{} is not a .om model of Jumar's: it is {}", subject,
         identify_file(bytes).value_or(is_onnx ? "probably an ONNX model. Convert it with atc"
                                               : "of an unknown format. Make a .om file with atc"));
  }
  Header header{};
  if (bytes.size() < sizeof header) fail(ErrorKind::damaged, "{} is cut short at {} bytes", subject, bytes.size());
  std::memcpy(&header, bytes.data(), sizeof header);
  if (header.version > kFormatVersion) {
    fail(ErrorKind::unsupported,
         "{} has .om format version {}, and this Jumar reads up to version {}. Upgrade Jumar, or convert the model "
         "again with its atc",
         subject, header.version, kFormatVersion);
  }
  if (header.header_checksum != header_checksum(header) || header.version == 0 || header.graph_size > INT_MAX ||
      header.data_size > INT64_MAX) {
    fail(ErrorKind::damaged, "{} is damaged: its header fails its checksum", subject);
  }
  return header;
}

void verify(uint64_t checksum, uint64_t expected, const std::string& subject, std::string_view content) {
  if (checksum == expected) return;
  fail(ErrorKind::damaged, "{} is damaged: the checksum of its {} is wrong. Copy or convert it again", subject,
       content);
}

uint64_t data_start(const Header& header) {
  return sizeof header + header.graph_size + padding_after(header.graph_size);
}

// A buffer may be longer than the model in it, but a file may not.
void check_size(const Header& header, uint64_t size, bool is_file, const std::string& subject) {
  const uint64_t expected = data_start(header) + header.data_size;
  if (size == expected || (size > expected && !is_file)) return;
  fail(ErrorKind::damaged, "{} is {}: it has {} bytes, but should have {}", subject,
       size < expected ? "cut short" : "damaged", size, expected);
}

// It looks at no constant's content.
Graph read_graph(const Header& header, Bytes graph_section, FunctionRef<Tensor(const TensorType&, uint64_t)> constant,
                 const std::string& subject, OmInfo* info) {
  verify(section_checksum({&graph_section, 1}), header.graph_checksum, subject, "graph");

  const auto message = counted_message<ModelProto>();
  ModelProto& model = *message;
  if (!model.ParseFromArray(graph_section.data(), static_cast<int>(header.graph_size)) || !model.has_graph()) {
    fail(ErrorKind::damaged, "{} is damaged: its graph cannot be parsed", subject);
  }
  for (const std::string& feature : model.required_features()) {
    if (feature == kGearsFeature || feature == kRangesFeature) continue;
    fail(ErrorKind::unsupported, "{} was made by {} and needs the feature '{}', which this Jumar lacks. Upgrade Jumar",
         subject, model.producer(), feature);
  }
  try {
    Graph graph = Decoder(header.data_size, constant).decode(model.graph(), 0);
    check_structure(graph);
    check_no_plan_operators(graph);
    ShapeLimits limits = decode_limits(model);
    limits.check_structure(graph.inputs);
    if (info != nullptr) {
      *info = {model.producer(), model.framework(), model.soc_version(), std::move(limits), model.single_op()};
    }
    return graph;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::invalid) rethrow_within(subject, error);
    fail(ErrorKind::damaged, "{} is damaged: {}", subject, error.what());
  }
}

Graph read_file(const std::string& path, OmInfo* info) {
  const std::string subject = fmt::format("'{}'", path);
  const InputFile file(path);
  const std::string start = file.start();
  const Header header = read_header(std::as_bytes(std::span(start)), subject);
  check_size(header, file.size(), /*is_file=*/true, subject);
  const size_t graph_size = data_start(header) - sizeof header;
  const std::shared_ptr<std::byte> graph_section = allocate(graph_size);
  file.read(sizeof header, {graph_section.get(), graph_size});

  FileData data(file, data_start(header), header.data_size);
  const auto reserve = [&](const TensorType& type, uint64_t offset) { return data.reserve(type, offset); };
  Graph graph = read_graph(header, {graph_section.get(), graph_size}, reserve, subject, info);
  verify(data.read(), header.data_checksum, subject, "weights");
  return graph;
}

Graph read_memory(Bytes bytes, OmInfo* info) {
  const std::string subject = "the model in memory";
  const Header header = read_header(bytes, subject);
  check_size(header, bytes.size(), /*is_file=*/false, subject);
  const Bytes data = bytes.subspan(data_start(header), header.data_size);
  const bool is_aligned = reinterpret_cast<uintptr_t>(data.data()) % alignof(int64_t) == 0;
  const auto borrow = [&](const TensorType& type, uint64_t offset) {
    const Tensor tensor = Tensor::borrow(type, data.data() + offset);
    return is_aligned ? tensor : tensor.clone();
  };
  Graph graph = read_graph(header, bytes.first(data_start(header)).subspan(sizeof header), borrow, subject, info);
  verify(section_checksum({&data, 1}), header.data_checksum, subject, "weights");
  return graph;
}

}  // namespace
}  // namespace om

bool is_om(std::span<const std::byte> bytes) {
  return bytes.size() >= kOmMagic.size() && std::memcmp(bytes.data(), kOmMagic.data(), kOmMagic.size()) == 0;
}

Graph read_om(const std::string& path, OmInfo* info) {
  return within_limits([&] { return om::read_file(path, info); });
}

Graph read_om(std::span<const std::byte> bytes, OmInfo* info) {
  return within_limits([&] { return om::read_memory(bytes, info); });
}

}  // namespace jumar
