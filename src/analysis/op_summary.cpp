// op_summary.csv: a row for each step of each plan. Columns may be added at the end, but never change.
#include <fmt/format.h>

#include "analysis/escape.h"
#include "analysis/files.h"
#include "base/text.h"

namespace jumar::analysis {
namespace {

constexpr std::string_view kHeader =
    "plan,model,step,op,nodes,inputs,outputs,attributes,kernel,tier,note,declined,runs,median_us,p10_us,p90_us,"
    "total_us,flops,bytes,gflop_per_s,gb_per_s,roofline_share,bound,busy_threads,arena_bytes,cycles,ipc,l1_hit_rate,"
    "llc_hit_rate\n";

std::string types_text(const TensorTypes& types) {
  std::vector<std::string> texts;
  for (const TensorType& type : types) texts.push_back(type.element == DataType::undefined ? "?" : to_string(type));
  return join(texts, "; ");
}

std::string attributes_text(const Attributes& attributes) {
  std::vector<std::string> texts;
  for (const Attribute& attribute : attributes) {
    const auto add = [&](const auto* value) {
      if (value != nullptr) texts.push_back(fmt::format("{}={}", attribute.name, *value));
    };
    add(std::get_if<int64_t>(&attribute.content));
    add(std::get_if<float>(&attribute.content));
    add(std::get_if<std::string>(&attribute.content));
    add(std::get_if<Shape>(&attribute.content));
  }
  return join(texts, "; ");
}

std::string number(std::optional<double> value, int decimals) {
  return value ? fmt::format("{:.{}f}", *value, decimals) : "";
}

std::string giga_per_second(int64_t amount, double seconds) {
  return amount > 0 && seconds > 0 ? number(static_cast<double>(amount) / seconds * 1e-9, 3) : "";
}

void add_row(std::string& csv, const Profile& profile, size_t plan_index, size_t step_index, int64_t arena_bytes) {
  const PlanProfile& plan = profile.plans[plan_index];
  const StepProfile& step = plan.steps[step_index];
  const StepInfo& info = step.info;
  const auto add = [&](const auto& field) { fmt::format_to(std::back_inserter(csv), "{},", field); };
  add(plan_index);
  add(csv_text(plan.name));
  add(step_index);
  for (const std::string& text :
       {info.op, join(info.nodes, "; "), types_text(info.inputs), types_text(info.outputs),
        attributes_text(info.attributes), info.kernel, info.tier, info.note, join(info.declined, "; ")}) {
    add(csv_text(text));
  }
  add(plan.runs);
  for (const double seconds : {step.seconds.median, step.seconds.p10, step.seconds.p90, step.seconds.total}) {
    add(number(seconds * 1e6, 3));
  }
  add(info.cost.flops);
  add(info.cost.bytes);
  add(giga_per_second(info.cost.flops, step.seconds.median));
  add(giga_per_second(info.cost.bytes, step.seconds.median));
  const double share = roofline_share(profile.machine, step);
  add(share > 0 ? fmt::format("{:.4g}", share) : "");
  add(share == 0 ? "" : is_memory_bound(profile.machine, info.cost) ? "memory" : "compute");
  add(number(step.busy_threads, 2));
  add(arena_bytes);
  add(number(step.counters.cycles, 0));
  add(number(step.counters.instructions_per_cycle, 3));
  add(number(step.counters.level1_hit_rate, 4));
  add(number(step.counters.last_level_hit_rate, 4));
  csv.back() = '\n';
}

}  // namespace

std::string op_summary_csv(const Profile& profile) {
  std::string csv(kHeader);
  for (size_t plan = 0; plan < profile.plans.size(); ++plan) {
    const std::vector<int64_t> arena_bytes = live_bytes(profile.plans[plan]);
    for (size_t step = 0; step < arena_bytes.size(); ++step) add_row(csv, profile, plan, step, arena_bytes[step]);
  }
  return csv;
}

}  // namespace jumar::analysis
