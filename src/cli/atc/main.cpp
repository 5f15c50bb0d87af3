// atc: converts an ONNX or Caffe model to a .om file, with the flags of Huawei's tool of the same name.
#include <CLI/CLI.hpp>
#include <csignal>
#include <cstdio>
#include <filesystem>

#include "base/log.h"
#include "compiler/compile.h"
#include "flags.h"
#include "om/om.h"
#include "ops/plugin/plugin.h"

namespace jumar::atc {
namespace {

constexpr int kFailed = 1;
constexpr int kBadUsage = 2;

constexpr const char* kExamples = R"(Examples:
  atc --model=resnet50.onnx --framework=5 --output=resnet50 --input_shape="input:1,3,224,224"
  atc --model=resnet50.prototxt --weight=resnet50.caffemodel --framework=0 --output=model/resnet50)";

struct Job {
  CompileOptions options;
  std::string output;
  std::string soc_version;
  std::vector<std::string> plugins;
};

void declare_flags(CLI::App& app, Job& job) {
  CompileOptions& options = job.options;
  const auto flag = [&](const char* name, const char* form, const char* help,
                        const std::function<void(const std::string&)>& take) {
    return app.add_option_function<std::string>(name, take, help)->type_name(form)->take_last();
  };
  const auto store = [](std::string& target) { return [&target](const std::string& text) { target = text; }; };
  const auto parse = [](auto& target, auto parser) {
    return [&target, parser](const std::string& text) { target = parser(text); };
  };

  flag("--model", "FILE", "The .onnx or .prototxt file", store(options.model))->required();
  flag("--weight", "FILE", "Caffe's weights; by default the .caffemodel named like the model", store(options.weight));
  flag("--framework", "0|5", "0 for Caffe, 5 for ONNX", parse(options.framework, parse_framework))->required();
  flag("--output", "PATH", "The file to write; .om is appended", store(job.output))->required();
  flag("--soc_version", "NAME", "Any name. It is recorded, and the file runs on every CPU", store(job.soc_version));
  flag("--input_shape", "SHAPES", "\"name:1,3,224,224;other:-1,8\", where -1 stays variable",
       parse(options.input_shapes, parse_input_shapes));
  flag("--input_format", "FORMAT", "The layout that the model's inputs have; nothing is transposed",
       store(options.input_format))
      ->transform(CLI::IsMember({"NCHW", "NHWC", "ND", "NCDHW", "NDHWC"}, CLI::ignore_case));
  flag("--input_fp16_nodes", "NAMES", "\"a;b\": inputs that the program supplies as float16",
       parse(options.input_fp16_nodes, parse_names));
  flag("--output_type", "TYPES", "FP32, FP16, UINT8 or INT8, for all outputs or as \"node:0:FP16;other:0:FP32\"",
       parse(options.output_types, parse_output_types));
  flag("--out_nodes", "NAMES", "\"node:0;other:1\" or tensor names: the outputs, in place of the model's own",
       parse(options.out_nodes, parse_names));
  flag("--precision_mode", "MODE", "Any of Huawei's modes. Each permits less precision than the fp32 that is used",
       [](const std::string&) {})
      ->check(CLI::IsMember({"force_fp16", "force_fp32", "cube_fp16in_fp32out", "allow_fp32_to_fp16",
                             "allow_fp32_to_bf16", "must_keep_origin_dtype", "allow_mix_precision",
                             "allow_mix_precision_fp16", "allow_mix_precision_bf16"})
                  .description(""));
  app.add_option("--plugin", job.plugins, "A library of custom operators; may be repeated")->type_name("FILE.so");
  flag("--log", "LEVEL", "What to report on standard error", [](const std::string& name) {
    set_log_level(log_level_named(name).value_or(LogLevel::off));
  })->transform(CLI::IsMember({"debug", "info", "warning", "error", "null"}, CLI::ignore_case));
}

// Nothing when the help or the version was asked for, and printed.
std::optional<Job> parse_command_line(std::span<const std::string> words) {
  Job job;
  CLI::App app("Converts an ONNX or Caffe model to a .om file for Jumar's AscendCL runtime.", "atc");
  app.set_version_flag("--version", "atc (Jumar) " JUMAR_VERSION);
  app.footer(kExamples);
  declare_flags(app, job);

  std::vector<std::string> known;
  for (const CLI::Option* option : app.get_options()) known.push_back(option->get_lnames().front());
  std::vector<std::string> arguments = normalize_arguments(words, known);
  try {
    std::ranges::reverse(arguments);
    app.parse(arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  }
  require(job.options.weight.empty() || job.options.framework == Framework::caffe,
          "--weight is for Caffe (--framework=0): an ONNX model holds its own weights");
  require(!job.output.ends_with('/'), "--output is the folder '{}', but must end in a name for the file", job.output);
  return job;
}

void print_ports(std::string_view role, std::span<const Port> ports) {
  for (const Port& port : ports) {
    fmt::print("  {:6} {}  {}{}\n", role, port.name, port.element, port.shape ? to_string(*port.shape) : "[...]");
  }
}

void convert(const Job& job) {
  load_plugins(job.plugins);
  const Graph graph = compile(job.options);
  const std::string path = job.output + ".om";
  if (const auto folder = std::filesystem::path(path).parent_path(); !folder.empty()) {
    std::error_code error;
    std::filesystem::create_directories(folder, error);
    if (error) fail(ErrorKind::io, "cannot create the folder '{}': {}", folder.string(), error.message());
  }
  write_om(graph, path,
           {.producer = "Jumar " JUMAR_VERSION,
            .framework = job.options.framework == Framework::caffe ? "Caffe" : "ONNX",
            .soc_version = job.soc_version});
  // Scripts written for Huawei's atc look for these first words.
  fmt::print("ATC run success: wrote {}\n", path);
  print_ports("input", graph.inputs);
  print_ports("output", graph.outputs);
}

int run(std::span<const std::string> words) {
  std::optional<Job> job;
  try {
    job = parse_command_line(words);
  } catch (const std::exception& error) {
    fmt::print(stderr, "atc: {}\nRun 'atc --help' for the flags and an example.\n", error.what());
    return kBadUsage;
  }
  try {
    if (job) convert(*job);
    return 0;
  } catch (const std::bad_alloc&) {
    fmt::print(stderr, "ATC run failed: out of memory\n");
  } catch (const std::exception& error) {
    fmt::print(stderr, "ATC run failed: {}\n", error.what());
  }
  return kFailed;
}

}  // namespace
}  // namespace jumar::atc

int main(int argc, char** argv) {
  // A limit on file size then fails the write with a message, as a full disk does.
  std::signal(SIGXFSZ, SIG_IGN);
  return jumar::atc::run(std::vector<std::string>(argv + 1, argv + argc));
}
