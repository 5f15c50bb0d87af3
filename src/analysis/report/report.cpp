// Puts a profile into the page as JSON. Only the page's own scripts read it, so its form may change freely.
#include "analysis/report/report.h"

#include <cmath>
#include <unordered_map>

#include "analysis/escape.h"
#include "report_page.h"

namespace jumar::analysis {
namespace {

std::string number(double value) { return std::isfinite(value) ? fmt::format("{:.6g}", value) : "0"; }

std::string optional_member(std::string_view name, std::optional<double> value) {
  return value ? fmt::format(R"(,"{}":{})", name, number(*value)) : "";
}

template <typename Items, typename Write>
std::string list(const Items& items, const Write& write) {
  std::string text = "[";
  for (const auto& item : items) {
    if (text.size() > 1) text += ',';
    text += write(item);
  }
  return text + ']';
}

std::string types_json(TensorTypes types) {
  std::erase_if(types, [](const TensorType& type) { return type.element == DataType::undefined; });
  return list(types, [](const TensorType& type) { return json_text(to_string(type)); });
}

std::string spread_members(const Spread& seconds) {
  return fmt::format(R"("median":{},"p10":{},"p90":{})", number(seconds.median), number(seconds.p10),
                     number(seconds.p90));
}

std::string step_json(const Machine& machine, const StepProfile& step, int64_t live) {
  const StepInfo& info = step.info;
  const Counters& counters = step.counters;
  return fmt::format(R"({{"op":{},"nodes":{},"kernel":{},"tier":{},"note":{},"declined":{},"unfused":{},"padding":{},)"
                     R"("inputs":{},"outputs":{},"flops":{},"bytes":{},"live_bytes":{},"busy_threads":{},)"
                     R"("roofline_share":{},{}{}{}{}{}}})",
                     json_text(info.op), list(info.nodes, json_text), json_text(info.kernel), json_text(info.tier),
                     json_text(info.note), list(info.declined, json_text), json_text(info.unfused),
                     json_text(describe_padding(info, machine.isa)), types_json(info.inputs), types_json(info.outputs),
                     info.cost.flops, info.cost.bytes, live, number(step.busy_threads),
                     number(roofline_share(machine, step)), spread_members(step.seconds),
                     optional_member("cycles", counters.cycles),
                     optional_member("instructions_per_cycle", counters.instructions_per_cycle),
                     optional_member("level1_hit_rate", counters.level1_hit_rate),
                     optional_member("last_level_hit_rate", counters.last_level_hit_rate));
}

std::string plan_json(const Machine& machine, const PlanProfile& plan) {
  const std::vector<int64_t> live = live_bytes(plan);
  const auto step = [&](const StepProfile& each) { return step_json(machine, each, live[&each - plan.steps.data()]); };
  const auto block = [](const ArenaBlock& each) {
    return fmt::format("[{},{},{},{},{}]", each.offset, each.bytes, each.first_step, each.last_step, each.is_scratch);
  };
  return fmt::format(
      R"({{"name":{},"inputs":{},"runs":{},{},"weight_bytes":{},"work_bytes":{},"blocks":{},"steps":{}}})",
      json_text(plan.name), types_json(plan.inputs), plan.runs, spread_members(plan.seconds), plan.memory.weight_bytes,
      plan.memory.work_bytes, list(plan.blocks, block), list(plan.steps, step));
}

// Events are most of the file, so each is a list of integers: nanoseconds, and positions in a list of words.
std::string timeline_members(const Profile& profile) {
  std::vector<std::string_view> words;
  std::unordered_map<std::string_view, size_t> positions;
  const auto word = [&](std::string_view text) {
    const auto [found, is_new] = positions.try_emplace(text, words.size());
    if (is_new) words.push_back(text);
    return found->second;
  };
  const std::string events = list(profile.events, [&](const Event& event) {
    const int64_t start = std::llround(1e9 * event.start);
    const int64_t end = std::llround(1e9 * (event.start + event.seconds));
    return fmt::format("[{},{},{},{},{},{},{},{},{}]", word(to_string(event.kind)), word(event.name), event.track,
                       start, end - start, event.plan, event.step, event.task, event.bytes);
  });
  const auto total = [](const Total& each) {
    return fmt::format(R"({{"kind":"{}","name":{},"count":{},"seconds":{},"bytes":{}}})", to_string(each.kind),
                       json_text(each.name), each.count, number(each.seconds), each.bytes);
  };
  return fmt::format(R"("tracks":{},"words":{},"events":{},"dropped_events":{},"totals":{})",
                     list(profile.tracks, [](const Track& track) { return json_text(track.name); }),
                     list(words, json_text), events, profile.dropped_events, list(profile.totals, total));
}

std::string machine_json(const Machine& machine) {
  return fmt::format(R"({{"cpu":{},"isa":"{}","threads":{},"flops_per_second":{},"bytes_per_second":{}}})",
                     json_text(machine.cpu), to_string(machine.isa), machine.threads, number(machine.flops_per_second),
                     number(machine.bytes_per_second));
}

std::string power_json(const std::optional<Power>& power) {
  if (!power) return "null";
  return fmt::format(R"({{"sensors":{},"watts":{}{}}})", json_text(power->sensors), number(power->watts),
                     optional_member("joules_per_run", power->joules_per_run));
}

}  // namespace

std::string report_html(const Profile& profile, std::span<const Advice> advice) {
  const auto plan = [&](const PlanProfile& each) { return plan_json(profile.machine, each); };
  return fmt::format(R"({}{{"title":{},"machine":{},"seconds":{},"power":{},"why_no_power":{},"why_no_counters":{},)"
                     R"("advice_file":{},"plans":{},{}}}{})",
                     kPageBeforeData, json_text(profile.title), machine_json(profile.machine), number(profile.seconds),
                     power_json(profile.power), json_text(profile.why_no_power), json_text(profile.why_no_counters),
                     advice_json(profile, advice), list(profile.plans, plan), timeline_members(profile),
                     kPageAfterData);
}

}  // namespace jumar::analysis
