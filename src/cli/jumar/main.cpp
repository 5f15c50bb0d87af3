// The command line of `jumar`. CLI11 is slow to compile, so this is the only file that includes it.
#include <CLI/CLI.hpp>
#include <cstdio>
#include <new>

#include "base/error.h"
#include "commands.h"
#include "compiler/atc/syntax.h"

namespace jumar::cli {
namespace {

// Adds a command whose work runs once the whole line has been parsed, and returns it with its options.
template <typename Options>
std::pair<CLI::App&, Options&> add_command(CLI::App& app, int& status, int (*work)(const Options&), const char* name,
                                           const char* purpose, const char* example) {
  const auto options = std::make_shared<Options>();
  CLI::App& command = *app.add_subcommand(name, purpose);
  command.footer(fmt::format("Example:\n  jumar {} {}", name, example));
  command.callback([&status, work, options] { status = work(*options); });
  return {command, *options};
}

// Makes a mistake in a flag's text a usage error, like those that CLI11 finds itself.
CLI::Validator accepted_by(void (*parse)(const std::string&)) {
  const auto check = [parse](const std::string& text) -> std::string {
    try {
      parse(text);
    } catch (const Error& error) {
      return error.what();
    }
    return "";
  };
  return {check, ""};
}

void add_plugins(CLI::App& command, std::vector<std::string>& plugins) {
  command.add_option("--plugin", plugins, "A library of custom operators; may be repeated")
      ->type_name("FILE.so")
      ->allow_extra_args(false);
}

void add_model(CLI::App& command, ModelOptions& model) {
  command.add_option("MODEL", model.path, "A .om, .onnx or .prototxt file (beside its .caffemodel)")->required();
  command.add_option("--input_shape", model.input_shapes, "Sizes of the inputs: \"NAME:1,3,224,224;OTHER:1,8\"")
      ->check(accepted_by([](const std::string& text) { atc::parse_input_shapes(text); }));
  command.add_option("--threads", model.threads, "Threads to use (default: JUMAR_THREADS, or all cores)")
      ->check(CLI::Range(1, 1024).description(""));
  add_plugins(command, model.plugins);
}

void add_inputs(CLI::App& command, std::vector<std::string>& inputs) {
  command.add_option("-i,--input", inputs, "An input; NAME= is optional if the model has only one")
      ->type_name("NAME=FILE.npy");
}

void add_json(CLI::App& command, bool& json) { command.add_flag("--json", json, "Print JSON"); }

void add_run(CLI::App& app, int& status) {
  auto [command, options] = add_command(app, status, run, "run", "Run a model on .npy files",
                                        "model.om --input data=picture.npy --output results");
  add_model(command, options.model);
  add_inputs(command, options.inputs);
  command.add_option("-o,--output", options.output_folder, "The folder for 0.npy, 1.npy, ... in output order")
      ->type_name("DIR")
      ->required();
}

void add_inspect(CLI::App& app, int& status) {
  auto [command, options] = add_command(app, status, inspect, "inspect", "Show a model's inputs, outputs and plan",
                                        "model.onnx --input_shape \"images:1,3,640,640\"");
  add_model(command, options.model);
  add_json(command, options.json);
}

void add_ops(CLI::App& app, int& status) {
  auto [command, options] =
      add_command(app, status, ops, "ops", "List the operators, with their types and kernels", "--plugin libmine.so");
  add_plugins(command, options.plugins);
  add_json(command, options.json);
}

void add_bench(CLI::App& app, int& status) {
  auto [command, options] = add_command(app, status, bench, "bench", "Time a model, on random inputs unless given",
                                        "resnet50.om --threads 1 --steps");
  add_model(command, options.model);
  add_inputs(command, options.inputs);
  CLI::Option* runs = command.add_option("--runs", options.runs, "Time this many runs");
  runs->check(CLI::Range(1, 10'000'000).description(""));
  command.add_option("--seconds", options.seconds, "Time runs for this long (default: 1)")
      ->check(CLI::Range(0.0, 86400.0).description(""))
      ->excludes(runs);
  command.add_flag("--steps", options.steps, "Also time each step of the plan");
  add_json(command, options.json);
}

void check_deviations(const std::string& text) {
  for (const double value : parse_channel_values(text)) require(value > 0, "{} is not positive", value);
}

void add_picture_flags(CLI::App& command, PictureOptions& picture) {
  command.option_defaults()->group("Preparing pictures, as (pixel * scale - mean) / std");
  command.add_option("--preset", picture.preset, "The defaults of the flags below (default: caffe for a Caffe model)")
      ->check(CLI::IsMember({"imagenet", "caffe"}));
  command
      .add_option("--resize", picture.resize,
                  "The shorter side, or both, before the centre crop (default: 256 for 224)")
      ->type_name("N|WxH")
      ->check(accepted_by([](const std::string& text) { parse_resize(text); }));
  command
      .add_option("--filter", picture.filter,
                  "For resizing (default: bilinear); naming one also decodes large JPEGs in full")
      ->check(CLI::IsMember({"bilinear", "bicubic"}));
  command.add_option("--scale", picture.scale, "Multiplies the pixels, which are 0 to 255 (imagenet: 1/255, caffe: 1)")
      ->check(CLI::Range(1e-9, 1e9).description(""));
  command.add_option("--mean", picture.mean, "One value, or three in the model's channel order")
      ->type_name("A,B,C")
      ->check(accepted_by([](const std::string& text) { parse_channel_values(text); }));
  command.add_option("--std", picture.deviation, "As --mean")->type_name("A,B,C")->check(accepted_by(check_deviations));
  CLI::Option* bgr = command.add_flag("--bgr", picture.bgr, "The model takes blue first (caffe's default)");
  command.add_flag("--rgb", picture.rgb, "The model takes red first (imagenet's default)")->excludes(bgr);
}

void add_classify(CLI::App& app, int& status) {
  auto [command, options] = add_command(app, status, classify, "classify", "Say what pictures or videos show",
                                        "resnet50.om cat.jpg holiday/ --labels labels.txt --top 3");
  add_model(command, options.model);
  command.add_option("PICTURE", options.pictures, "JPEG, PNG or video files, or folders of pictures")->required();
  command.add_option("--labels", options.labels, "The classes' names, one a line or as JSON")->type_name("FILE");
  command.add_option("--top", options.top, "How many classes to show (default: 5)")
      ->check(CLI::Range(1, INT32_MAX).description(""));
  add_json(command, options.json);
  add_picture_flags(command, options.picture);
}

void add_image(CLI::App& app, int& status) {
  auto [command, options] = add_command(app, status, image, "image", "Convert, crop, resize or filter a picture",
                                        "photo.jpg -o edges.png --crop 100,50,800,600 --resize 400x300 --sobel");
  command.add_option("IN", options.input, "A JPEG or PNG file")->required();
  command.add_option("-o,--output", options.output, "A .jpg or .png file, or .npy for uint8 RGB as H x W x 3")
      ->type_name("OUT")
      ->required()
      ->check(accepted_by([](const std::string& text) { image_type_of(text); }));
  command.add_option("--crop", options.crop, "First keep this part; also WxH+LEFT+TOP, or WxH for the middle")
      ->type_name("LEFT,TOP,W,H")
      ->check(accepted_by([](const std::string& text) { parse_crop(text); }));
  command.add_option("--resize", options.resize, "Then resize to WxH, or the shorter side to N")
      ->type_name("WxH|N")
      ->check(accepted_by([](const std::string& text) { parse_resize(text); }));
  command.add_option("--filter", options.filter, "For resizing (default: bilinear)")
      ->check(CLI::IsMember({"bilinear", "bicubic"}));
  command.add_flag("--sobel", options.sobel, "Then show the edges of the grey picture: min(255, |gx| + |gy|)");
  command.add_option("--quality", options.quality, "Of a JPEG, from 1 to 100 (default: 95)")
      ->check(CLI::Range(1, 100).description(""));
}

int parse_and_run(int count, char** arguments) {
  CLI::App app("Runs neural networks on this machine's CPU.", "jumar");
  app.set_version_flag("--version", "jumar " JUMAR_VERSION);
  app.footer("Example:\n  jumar classify resnet50.om photo.jpg --labels labels.txt");
  app.require_subcommand(0, 1);
  int status = kDone;
  for (const auto add : {add_classify, add_run, add_image, add_inspect, add_bench, add_ops}) add(app, status);
  try {
    app.parse(count, arguments);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kDone : kBadUsage;
  }
  if (app.get_subcommands().empty()) {
    fmt::print(stderr, "{}", app.help());
    return kBadUsage;
  }
  if (std::fflush(stdout) != 0) fail(ErrorKind::io, "cannot write to standard output");
  return status;
}

}  // namespace
}  // namespace jumar::cli

int main(int count, char** arguments) {
  try {
    return jumar::cli::parse_and_run(count, arguments);
  } catch (const std::bad_alloc&) {
    std::fputs("jumar: error: out of memory\n", stderr);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "jumar: error: %s\n", error.what());
  }
  return jumar::cli::kFailed;
}
