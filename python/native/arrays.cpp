// Between NumPy's arrays and tensors, without copies.
#include "bindings.h"

namespace jumar::python {
namespace {

using Code = nb::dlpack::dtype_code;

// NumPy lacks bfloat16. The package ml_dtypes has it, and its arrays cross as uint16.
constexpr const char* kBFloat16 = "bfloat16";

nb::dlpack::dtype dlpack_type(DataType element) {
  const Code code = element == DataType::boolean                                   ? Code::Bool
                    : kSigned.contains(element)                                    ? Code::Int
                    : kUnsigned.contains(element) || element == DataType::bfloat16 ? Code::UInt
                                                                                   : Code::Float;
  return {static_cast<uint8_t>(code), static_cast<uint8_t>(8 * size_of(element)), 1};
}

DataType element_of(nb::dlpack::dtype type) {
  using enum DataType;
  for (const DataType element :
       {float32, int64, uint8, int32, boolean, float16, float64, int8, int16, uint16, uint32, uint64}) {
    if (dlpack_type(element) == type) return element;
  }
  return undefined;
}

constexpr nb::dlpack::dtype kDlpackBFloat16{static_cast<uint8_t>(Code::Bfloat), 16, 1};

nb::capsule owner_of(const Tensor& tensor) {
  return {new Tensor(tensor), [](void* pointer) noexcept { delete static_cast<Tensor*>(pointer); }};
}

}  // namespace

DataType data_type(const std::string& name) {
  const std::optional<DataType> element = data_type_named(name);
  if (!element) fail(ErrorKind::unsupported, "Jumar has no element type {}", name);
  return *element;
}

Tensor borrow(nb::handle array) {
  if (array.is_none()) return {};
  nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu> view;
  DataType element = nb::try_cast(array, view, /*convert=*/false) ? element_of(view.dtype()) : DataType::undefined;
  if (element == DataType::undefined) {
    element = data_type(nb::cast<std::string>(array.attr("dtype").attr("name")));
    require(element == DataType::bfloat16 && nb::try_cast(array.attr("view")("uint16"), view, /*convert=*/false),
            "the array is not dense");
  }
  const TensorType type{element, Shape(view.shape_ptr(), view.shape_ptr() + view.ndim())};
  return type.count() == 0 ? Tensor(type) : Tensor::borrow(type, view.data());
}

std::vector<Tensor> borrow_all(const nb::list& arrays) {
  std::vector<Tensor> tensors;
  tensors.reserve(arrays.size());
  for (const nb::handle array : arrays) tensors.push_back(borrow(array));
  return tensors;
}

Tensor borrow_from_gpu(nb::handle capsule, nb::ndarray<nb::ro>& holder) {
  nb::ndarray<nb::ro, nb::c_contig> view;
  require(nb::try_cast(capsule, view, /*convert=*/false), "a tensor on a GPU must be contiguous");
  holder = nb::ndarray<nb::ro>(view);
  const DataType element = view.dtype() == kDlpackBFloat16 ? DataType::bfloat16 : element_of(view.dtype());
  require(element != DataType::undefined, "a tensor on the GPU has an element type that Jumar lacks");
  const TensorType type{element, Shape(view.shape_ptr(), view.shape_ptr() + view.ndim())};
  return type.count() == 0 ? Tensor(type) : Tensor::borrow(type, view.data());
}

nb::object to_gpu_array(const Tensor& tensor) {
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  const nb::dlpack::dtype type =
      tensor.element() == DataType::bfloat16 ? kDlpackBFloat16 : dlpack_type(tensor.element());
  return nb::ndarray<nb::array_api>(Tensor(tensor).data(), shape.size(), shape.data(), owner_of(tensor), nullptr, type,
                                    nb::device::cuda::value)
      .cast();
}

nb::object to_array(const Tensor& tensor) {
  if (!tensor.present()) return nb::none();
  require(!tensor.is_sequence(), "a sequence of tensors cannot be passed to Python");
  const std::vector<size_t> shape(tensor.shape().begin(), tensor.shape().end());
  nb::object array = nb::ndarray<nb::numpy>(Tensor(tensor).data(), shape.size(), shape.data(), owner_of(tensor),
                                            nullptr, dlpack_type(tensor.element()))
                         .cast();
  if (tensor.element() != DataType::bfloat16) return array;
  return array.attr("view")(nb::module_::import_("ml_dtypes").attr(kBFloat16));
}

nb::str to_str(std::string_view text) {
  PyObject* result = PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "backslashreplace");
  if (result == nullptr) throw nb::python_error();
  return nb::steal<nb::str>(result);
}

}  // namespace jumar::python
