// Reading the model that a program names, for the loaders in model.cpp and model_config.cpp.
#pragma once

#include "runtime/model.h"

namespace jumar::api {

runtime::ModelFile read_model_file(const char* path);
runtime::ModelFile read_model_memory(const void* model, size_t size);

}  // namespace jumar::api
