// Model descriptions.
#include <algorithm>

#include "api/acl/guard.h"
#include "api/acl/types.h"
#include "runtime/model.h"

using namespace jumar;
using namespace jumar::api;
using runtime::ModelPorts;

namespace {

struct Description {
  static constexpr const char* kNoun = "model description";

  std::shared_ptr<const runtime::Signature> signature;
};
using Descriptions = runtime::Handles<Description>;

const runtime::Signature& signature_of(const aclmdlDesc* desc) {
  const Description& description = Descriptions::borrow(to_handle(desc));
  require(description.signature != nullptr, "the model description is empty: fill it with aclmdlGetDesc first");
  return *description.signature;
}

const ModelPorts& inputs(const aclmdlDesc* desc) { return signature_of(desc).inputs; }
const ModelPorts& outputs(const aclmdlDesc* desc) { return signature_of(desc).outputs; }

void set_dims(std::string_view name, const Shape& shape, aclmdlIODims* dims) {
  static_assert(kMaxRank <= ACL_MAX_DIM_CNT && kMaxGearKey <= ACL_MAX_DIM_CNT);
  *not_null(dims, "dims") = {};
  copy_text(name, dims->name, sizeof(dims->name));
  dims->dimCount = shape.size();
  std::ranges::copy(shape, dims->dims);
}

void get_dims(const runtime::ModelPort& port, aclmdlIODims* dims) { set_dims(port.name, port.type.shape, dims); }

// None if the model's are of another kind.
std::span<const Gear> gears(const aclmdlDesc* desc, GearKind kind) {
  static_assert(kMaxGears <= std::min<size_t>(ACL_MAX_BATCH_NUM, ACL_MAX_HW_NUM));
  const ShapeLimits& limits = signature_of(desc).limits;
  return limits.kind == kind ? limits.gears : std::span<const Gear>();
}

}  // namespace

aclmdlDesc* aclmdlCreateDesc() {
  return guard_value<aclmdlDesc*>(nullptr, [] { return to_pointer<aclmdlDesc>(Descriptions::add()); });
}

aclError aclmdlDestroyDesc(aclmdlDesc* desc) {
  return guard([&] { Descriptions::remove(to_handle(desc)); });
}

aclError aclmdlGetDesc(aclmdlDesc* desc, uint32_t id) {
  return guard([&] { Descriptions::borrow(to_handle(desc)).signature = runtime::model_signature(id); });
}

size_t aclmdlGetNumInputs(aclmdlDesc* desc) {
  return guard_value<size_t>(0, [&] { return inputs(desc).list.size(); });
}

size_t aclmdlGetNumOutputs(aclmdlDesc* desc) {
  return guard_value<size_t>(0, [&] { return outputs(desc).list.size(); });
}

size_t aclmdlGetInputSizeByIndex(aclmdlDesc* desc, size_t index) {
  return guard_value<size_t>(0, [&] { return inputs(desc).at(index).bytes; });
}

size_t aclmdlGetOutputSizeByIndex(aclmdlDesc* desc, size_t index) {
  return guard_value<size_t>(0, [&] { return outputs(desc).at(index).bytes; });
}

aclError aclmdlGetInputDims(const aclmdlDesc* desc, size_t index, aclmdlIODims* dims) {
  return guard([&] {
    const runtime::ModelPort& port = inputs(desc).at(index);
    set_dims(port.name, port.aipp ? port.aipp->picture_shape(port.type.shape) : port.type.shape, dims);
  });
}

aclError aclmdlGetOutputDims(const aclmdlDesc* desc, size_t index, aclmdlIODims* dims) {
  return guard([&] { get_dims(outputs(desc).at(index), dims); });
}

aclError aclmdlGetInputDimsV2(const aclmdlDesc* desc, size_t index, aclmdlIODims* dims) {
  return guard([&] { get_dims(inputs(desc).at(index), dims); });
}

aclError aclmdlGetCurOutputDims(const aclmdlDesc* desc, size_t index, aclmdlIODims* dims) {
  return guard([&] { set_dims(outputs(desc).at(index).name, signature_of(desc).current_shape(index), dims); });
}

const char* aclmdlGetInputNameByIndex(const aclmdlDesc* desc, size_t index) {
  return guard_value("", [&] { return inputs(desc).at(index).name.c_str(); });
}

const char* aclmdlGetOutputNameByIndex(const aclmdlDesc* desc, size_t index) {
  return guard_value("", [&] { return outputs(desc).at(index).name.c_str(); });
}

aclError aclmdlGetInputIndexByName(const aclmdlDesc* desc, const char* name, size_t* index) {
  return guard([&] { *not_null(index, "index") = inputs(desc).index_of(not_null(name, "name")); }, kProbe);
}

aclError aclmdlGetOutputIndexByName(const aclmdlDesc* desc, const char* name, size_t* index) {
  return guard([&] { *not_null(index, "index") = outputs(desc).index_of(not_null(name, "name")); }, kProbe);
}

aclDataType aclmdlGetInputDataType(const aclmdlDesc* desc, size_t index) {
  return guard_value(ACL_DT_UNDEFINED, [&] { return to_acl_type(inputs(desc).at(index).type.element); });
}

aclDataType aclmdlGetOutputDataType(const aclmdlDesc* desc, size_t index) {
  return guard_value(ACL_DT_UNDEFINED, [&] { return to_acl_type(outputs(desc).at(index).type.element); });
}

aclFormat aclmdlGetInputFormat(const aclmdlDesc* desc, size_t index) {
  return guard_value(ACL_FORMAT_UNDEFINED, [&] { return to_acl_format(inputs(desc).at(index).format); });
}

aclFormat aclmdlGetOutputFormat(const aclmdlDesc* desc, size_t index) {
  return guard_value(ACL_FORMAT_UNDEFINED, [&] { return to_acl_format(outputs(desc).at(index).format); });
}

const char* aclmdlGetTensorRealName(const aclmdlDesc* desc, const char* name) {
  return guard_value<const char*>(nullptr, [&] {
    not_null(name, "name");
    for (const bool may_be_cut : {false, true}) {
      for (const ModelPorts* ports : {&inputs(desc), &outputs(desc)}) {
        for (const runtime::ModelPort& port : ports->list) {
          char cut[ACL_MAX_TENSOR_NAME_LEN];
          copy_text(port.name, cut, sizeof(cut));
          if (may_be_cut ? std::string_view(cut) == name : port.name == name) return port.name.c_str();
        }
      }
    }
    fail(ErrorKind::invalid, "the model has no input or output named '{}'", name);
  });
}

aclError aclmdlGetDynamicBatch(const aclmdlDesc* desc, aclmdlBatch* batch) {
  return guard([&] {
    *not_null(batch, "batch") = {};
    for (const Gear& gear : gears(desc, GearKind::batch)) batch->batch[batch->batchCount++] = gear.key[0];
  });
}

aclError aclmdlGetDynamicHW(const aclmdlDesc* desc, size_t, aclmdlHW* sizes) {
  return guard([&] {
    *not_null(sizes, "hw") = {};
    for (const Gear& gear : gears(desc, GearKind::image_size)) std::ranges::copy(gear.key, sizes->hw[sizes->hwCount++]);
  });
}

aclError aclmdlGetInputDynamicGearCount(const aclmdlDesc* desc, size_t, size_t* count) {
  return guard([&] { *not_null(count, "gearCount") = gears(desc, GearKind::dims).size(); });
}

aclError aclmdlGetInputDynamicDims(const aclmdlDesc* desc, size_t, aclmdlIODims* dims, size_t count) {
  return guard([&] {
    const std::span<const Gear> list = gears(desc, GearKind::dims);
    require(count >= list.size(), "gearCount is {}, but the model has {} gears", count, list.size());
    for (size_t index = 0; index < list.size(); ++index) set_dims("", list[index].key, not_null(dims, "dims") + index);
  });
}
