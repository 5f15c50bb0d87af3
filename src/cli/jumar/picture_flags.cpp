#include "picture_flags.h"

namespace jumar::cli {
namespace {

void check_deviations(const std::string& text) {
  for (const double value : parse_channel_values(text)) require(value > 0, "{} is not positive", value);
}

}  // namespace

void add_picture_flags(Command& command, PictureOptions& picture) {
  command.start_group("Preparing pictures, as (pixel * scale - mean) / std");
  command.add("--preset", &picture.preset, "The defaults of the flags below (default: caffe for a Caffe model)")
      .one_of({"imagenet", "caffe"});
  command.add("--resize", &picture.resize, "The shorter side, or both, before the centre crop (default: 256 for 224)")
      .shown_as("N|WxH")
      .accepted_by([](const std::string& text) { parse_resize(text); });
  command.add("--filter", &picture.filter, "For resizing (default: bilinear)").one_of({"bilinear", "bicubic"});
  command.add("--scale", &picture.scale, "Multiplies the pixels, which are 0 to 255 (imagenet: 1/255, caffe: 1)")
      .within(1e-9, 1e9);
  command.add("--mean", &picture.mean, "One value, or three in the model's channel order")
      .shown_as("A,B,C")
      .accepted_by([](const std::string& text) { parse_channel_values(text); });
  command.add("--std", &picture.deviation, "As --mean").shown_as("A,B,C").accepted_by(check_deviations);
  const Flag bgr = command.add("--bgr", &picture.bgr, "The model takes blue first (caffe's default)");
  command.add("--rgb", &picture.rgb, "The model takes red first (imagenet's default)").excludes(bgr);
}

PictureOptions with_preset(PictureOptions picture, const OmInfo& model) {
  if (picture.preset.empty()) picture.preset = model.framework == "Caffe" ? "caffe" : "imagenet";
  return picture;
}

}  // namespace jumar::cli
