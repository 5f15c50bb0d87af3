#include "compiler/atc/job.h"

#include <filesystem>

#include "base/file.h"
#include "compiler/atc/json.h"
#include "compiler/gears.h"
#include "compiler/singleop/op_list.h"
#include "om/om.h"
#include "ops/registry.h"

namespace jumar::atc {
namespace {

// Scripts written for Huawei's atc look for the first words.
std::string success(const std::string& path) { return fmt::format("ATC run success: wrote {}\n", path); }

OmInfo info_of(const Job& job) {
  return {.producer = "Jumar " JUMAR_VERSION,
          .framework = job.has_framework ? name_of(job.options.framework) : "",
          .soc_version = job.soc_version};
}

void create_folder_for(const std::string& path) {
  const auto folder = std::filesystem::path(path).parent_path();
  std::error_code error;
  if (!folder.empty()) std::filesystem::create_directories(folder, error);
  if (error) fail(ErrorKind::io, "cannot create the folder '{}': {}", folder.string(), error.message());
}

void write_text(const Job& job, const std::string& path, const std::string& text) {
  std::error_code error;
  require(!std::filesystem::equivalent(path, job.options.model, error), "'{}' is the model itself", path);
  create_folder_for(path);
  AtomicFile file(path);
  file.write(text);
  file.commit();
}

std::string describe_ports(const Graph& graph, const ShapeLimits& limits) {
  std::string text;
  const auto add = [&](std::string_view role, const Port& port, const ShapeRange& range) {
    const std::string shape = range.has_bounds() ? to_string(range) : port.shape ? to_string(*port.shape) : "[...]";
    text += fmt::format("  {:6} {}  {}{}\n", role, port.name, port.element, shape);
  };
  for (size_t index = 0; index < graph.inputs.size(); ++index) {
    add("input", graph.inputs[index], limits.ranges.empty() ? ShapeRange() : limits.ranges[index]);
  }
  for (const Port& port : graph.outputs) add("output", port, {});
  if (!limits.gears.empty()) text += fmt::format("  gears  {}\n", limits.describe_gears());
  return text;
}

// The report is written whether or not the model passes.
Graph import_and_report(const Job& job) {
  if (job.check_report.empty()) return import_model(job.options);
  Graph graph;
  try {
    graph = import_model(job.options);
  } catch (const Error& error) {
    write_text(job, job.check_report, check_report(graph, error.what()));
    throw;
  }
  write_text(job, job.check_report, check_report(graph));
  return graph;
}

std::string convert(const Job& job) {
  Graph imported = import_and_report(job);
  const Graph original = job.saves_original ? imported : Graph();
  const CompiledModel model = compile(std::move(imported), job.options);
  const std::string path = job.output + ".om";
  create_folder_for(path);
  OmInfo info = info_of(job);
  if (job.saves_original) {
    info.limits = find_limits(original.inputs, job.options);
    write_om(original, job.output + "_original.om", info);
  }
  info.limits = model.info.limits;
  write_om(model.graph, path, info);
  return success(path) + describe_ports(model.graph, model.info.limits);
}

// What --om names.
Graph read_any(const Job& job, OmInfo& info) {
  const std::string& path = job.options.model;
  if (!job.has_framework || is_om(MappedFile::open(path)->bytes())) return read_om(path, &info);
  info = info_of(job);
  return import_model(job.options);
}

std::string to_json(const Job& job) {
  OmInfo info;
  const Graph graph = read_any(job, info);
  write_text(job, job.json, model_json(graph, info));
  return success(job.json);
}

std::string describe(const Job& job) {
  OmInfo info;
  const Graph graph = read_any(job, info);
  return fmt::format("ATC run success: {} has {} nodes (producer '{}', framework '{}', soc_version '{}')\n{}",
                     job.options.model, graph.nodes.size(), info.producer, info.framework, info.soc_version,
                     describe_ports(graph, info.limits));
}

std::string convert_single_operators(const Job& job) {
  std::string text;
  for (const std::string& path : singleop::compile_op_list(job.singleop, job.output, info_of(job)))
    text += success(path);
  return text;
}

}  // namespace

std::string run_job(const Job& job) {
  switch (job.mode) {
    case Mode::convert:
      return convert(job);
    case Mode::to_json:
      return to_json(job);
    case Mode::check:
      check_operators(import_and_report(job));
      return success(job.check_report);
    case Mode::describe:
      return describe(job);
    case Mode::single_operators:
      return convert_single_operators(job);
    case Mode::help:
      return help_text();
    case Mode::version:
      break;
  }
  return "atc (Jumar) " JUMAR_VERSION "\n";
}

}  // namespace jumar::atc
