// Writing a .om file: the first half of om.h.
#include <climits>
#include <cstring>
#include <unordered_map>

#include "base/file.h"
#include "base/foreign_file.h"
#include "om/layout.h"
#include "om/om.h"
#include "om/om.pb.h"

namespace jumar {
namespace om {
namespace {

constexpr std::byte kZeros[kFileAlignment] = {};

// Lays out the tensors' bytes without copying them. Equal bytes are stored once.
class DataSection {
 public:
  uint64_t add(Bytes bytes) {
    if (bytes.empty()) return 0;
    std::vector<Stored>& alike = stored_[hash(bytes)];
    for (const Stored& other : alike) {
      if (other.bytes.size() == bytes.size() && std::memcmp(other.bytes.data(), bytes.data(), bytes.size()) == 0) {
        return other.offset;
      }
    }
    alike.push_back({bytes, size_});
    pieces_.push_back(bytes);
    pieces_.emplace_back(kZeros, padding_after(bytes.size()));
    size_ += bytes.size() + pieces_.back().size();
    return alike.back().offset;
  }

  std::span<const Bytes> pieces() const { return pieces_; }
  uint64_t size() const { return size_; }

 private:
  struct Stored {
    Bytes bytes;
    uint64_t offset;
  };
  std::unordered_map<uint64_t, std::vector<Stored>> stored_;
  std::vector<Bytes> pieces_;
  uint64_t size_ = 0;
};

class Encoder {
 public:
  explicit Encoder(DataSection& data) : data_(data) {}

  void encode(const Graph& graph, GraphProto& proto) {
    if (nesting_++ > kMaxNesting) fail(ErrorKind::unsupported, "subgraphs are nested over {} deep", kMaxNesting);
    proto.set_name(graph.name);
    for (const Value& value : graph.values) {
      ValueProto& entry = *proto.add_values();
      entry.set_name(value.name);
      if (value.tensor.present()) encode(value.tensor, *entry.mutable_tensor());
    }
    for (const Node& node : graph.nodes) encode(node, *proto.add_nodes());
    for (const Port& port : graph.inputs) encode(port, *proto.add_inputs());
    for (const Port& port : graph.outputs) encode(port, *proto.add_outputs());
    for (const auto& [key, value] : graph.metadata) {
      EntryProto& entry = *proto.add_metadata();
      entry.set_key(key);
      entry.set_value(value);
    }
    if (graph.permission.precision != Precision::float32) {
      proto.set_precision(to_string(graph.permission.precision));
      for (const std::string& name : graph.permission.kept_nodes) proto.add_kept_nodes(name);
    }
    --nesting_;
  }

 private:
  void encode(const Tensor& tensor, TensorProto& proto) {
    if (tensor.is_sequence()) fail(ErrorKind::internal, "a .om file cannot hold a constant sequence");
    proto.set_element(static_cast<int>(tensor.element()));
    for (const int64_t dim : tensor.shape()) proto.add_dims(dim);
    if (tensor.has_data()) proto.set_offset(data_.add({tensor.data(), tensor.bytes()}));
  }

  void encode(const Node& node, NodeProto& proto) {
    proto.set_name(node.name);
    proto.set_op(node.op);
    proto.set_version(node.version);
    for (const ValueId id : node.inputs) proto.add_inputs(id);
    for (const ValueId id : node.outputs) proto.add_outputs(id);
    for (const std::string& name : node.merged) proto.add_merged(name);
    for (const Attribute& attribute : node.attributes) {
      AttributeProto& entry = *proto.add_attributes();
      entry.set_name(attribute.name);
      std::visit([&](const auto& content) { set_content(content, entry); }, attribute.content);
    }
  }

  static void encode(const Port& port, PortProto& proto) {
    proto.set_name(port.name);
    proto.set_value(port.value);
    proto.set_element(static_cast<int>(port.element));
    if (port.shape) encode_list(*port.shape, *proto.mutable_shape());
    proto.set_format(port.format);
    proto.set_source(port.source);
    for (const std::string& name : port.axis_names) proto.add_axis_names(name);
  }

  template <typename Item, typename List>
  static void encode_list(const std::vector<Item>& items, List& proto) {
    for (const Item& item : items) proto.add_items(item);
  }

  static void set_content(int64_t value, AttributeProto& proto) { proto.set_integer(value); }
  static void set_content(float value, AttributeProto& proto) { proto.set_real(value); }
  static void set_content(const std::string& value, AttributeProto& proto) { proto.set_text(value); }
  static void set_content(const Shape& list, AttributeProto& proto) { encode_list(list, *proto.mutable_integers()); }
  static void set_content(const std::vector<float>& list, AttributeProto& proto) {
    encode_list(list, *proto.mutable_reals());
  }
  static void set_content(const std::vector<std::string>& list, AttributeProto& proto) {
    encode_list(list, *proto.mutable_texts());
  }
  void set_content(const Tensor& tensor, AttributeProto& proto) { encode(tensor, *proto.mutable_tensor()); }
  void set_content(const std::shared_ptr<const Graph>& body, AttributeProto& proto) {
    encode(*body, *proto.mutable_graph());
  }

  DataSection& data_;
  int nesting_ = 0;
};

void encode_limits(const ShapeLimits& limits, ModelProto& model) {
  const auto set = [](const Shape& list, Integers* proto) { proto->mutable_items()->Add(list.begin(), list.end()); };
  if (!limits.gears.empty()) {
    model.add_required_features(kGearsFeature);
    model.set_gear_kind(static_cast<int>(limits.kind));
  }
  for (const Gear& gear : limits.gears) {
    GearProto& entry = *model.add_gears();
    set(gear.key, entry.mutable_key());
    for (const Shape& shape : gear.inputs) set(shape, entry.add_inputs());
  }
  if (!limits.ranges.empty()) model.add_required_features(kRangesFeature);
  for (const ShapeRange& range : limits.ranges) {
    RangeProto& entry = *model.add_ranges();
    set(range.lowest, entry.mutable_lowest());
    set(range.highest, entry.mutable_highest());
  }
}

}  // namespace
}  // namespace om

void write_om(const Graph& graph, FunctionRef<void(std::span<const std::byte>)> write, const OmInfo& info) {
  om::DataSection data;
  om::ModelProto model;
  om::Encoder(data).encode(graph, *model.mutable_graph());
  model.set_producer(info.producer);
  model.set_framework(info.framework);
  model.set_soc_version(info.soc_version);
  if (!info.single_op.empty()) model.set_single_op(info.single_op);
  om::encode_limits(info.limits, model);
  if (model.ByteSizeLong() > INT_MAX) fail(ErrorKind::unsupported, "the graph is over 2 GB without its weights");

  std::string encoded = model.SerializeAsString();
  om::Header header{
      .version = om::kFormatVersion, .graph_size = static_cast<uint32_t>(encoded.size()), .data_size = data.size()};
  encoded.append(om::padding_after(encoded.size()), '\0');
  const om::Bytes graph_section = std::as_bytes(std::span(encoded));
  kOmMagic.copy(header.magic, sizeof header.magic);
  header.graph_checksum = om::section_checksum({&graph_section, 1});
  header.data_checksum = om::section_checksum(data.pieces());
  header.header_checksum = om::header_checksum(header);

  write(std::as_bytes(std::span(&header, 1)));
  write(graph_section);
  for (const om::Bytes piece : data.pieces()) write(piece);
}

void write_om(const Graph& graph, const std::string& path, const OmInfo& info) {
  AtomicFile file(path);
  const auto append = [&](om::Bytes piece) { file.write(piece); };
  write_om(graph, FunctionRef<void(om::Bytes)>(append), info);
  file.commit();
}

}  // namespace jumar
