// The parts of the module jumar._native, and the conversions that they share. python/jumar/_native.pyi describes it.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "base/thread_pool.h"
#include "gil.h"
#include "graph/graph.h"

namespace jumar::python {

namespace nb = nanobind;

void bind_graph(nb::module_& module);
void bind_model(nb::module_& module);
void bind_media(nb::module_& module);
void bind_custom_operators(nb::module_& module);
void bind_fingerprint(nb::module_& module);

// Models that ask for the same number of threads share them.
ThreadPool& pool_of(std::optional<int> threads);

DataType data_type(const std::string& name);

// A view of a dense array in the machine's byte order, which must outlive it. None gives an absent tensor.
Tensor borrow(nb::handle array);
std::vector<Tensor> borrow_all(const nb::list& arrays);
// The same for a DLPack capsule of a tensor on a GPU, whose data the host cannot read. `holder` keeps that alive.
Tensor borrow_from_gpu(nb::handle capsule, nb::ndarray<nb::ro>& holder);
// A DLPack tensor on the first GPU.
nb::object to_gpu_array(const Tensor& tensor);
// An array that shares the tensor's data and keeps it alive. An absent tensor gives None.
nb::object to_array(const Tensor& tensor);

inline std::span<const std::byte> bytes_of(const nb::bytes& bytes) {
  return {static_cast<const std::byte*>(bytes.data()), bytes.size()};
}
// Paths come as bytes, because they need not be UTF-8.
inline std::string text_of(const nb::bytes& bytes) { return {bytes.c_str(), bytes.size()}; }
// Names and messages hold text from files, which need not be UTF-8 either.
nb::str to_str(std::string_view text);

}  // namespace jumar::python
