// The flags that say how a picture becomes a model's input.
#pragma once

#include "commands.h"
#include "om/om.h"
#include "picture_input.h"

namespace jumar::cli {

void add_picture_flags(Command& command, PictureOptions& picture);
// Without --preset, the model's framework decides.
PictureOptions with_preset(PictureOptions picture, const OmInfo& model);

}  // namespace jumar::cli
