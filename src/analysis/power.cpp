#include "analysis/power.h"

#include <fcntl.h>
#include <glob.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <utility>

#include "base/text.h"

namespace jumar::analysis {
namespace {

using Sensor = PowerMeter::Sensor;

// A RAPL counter takes a minute or more to wrap around. Sensors of power rather than energy need the frequent look.
constexpr std::chrono::milliseconds kPeriod(100);
// hwmon drivers whose power is not that of the CPU or its board.
constexpr std::string_view kOtherDevices[] = {"amdgpu", "radeon", "nouveau", "i915", "xe", "nvme", "BAT", "mlx"};

std::vector<std::string> paths_like(const std::string& pattern) {
  glob_t found{};
  std::vector<std::string> paths;
  if (glob(pattern.c_str(), 0, nullptr, &found) == 0) paths.assign(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

// Empty if it cannot be read.
std::string read_attribute(const std::string& path) {
  std::array<char, 128> text{};
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return "";
  const ssize_t length = read(file, text.data(), text.size());
  close(file);
  return std::string(trim({text.data(), static_cast<size_t>(std::max<ssize_t>(length, 0))}));
}

std::optional<uint64_t> read_number(const std::string& path) {
  const std::string text = read_attribute(path);
  uint64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  return error == std::errc() && end == text.data() + text.size() ? std::optional(number) : std::nullopt;
}

// The other zones are parts of a package (core, uncore), or hold the packages (psys).
std::vector<Sensor> rapl_sensors(const std::string& sysfs) {
  std::vector<Sensor> sensors;
  for (const std::string& zone : paths_like(sysfs + "/class/powercap/intel-rapl:*")) {
    const std::string name = read_attribute(zone + "/name");
    if (!name.starts_with("package") && name != "dram") continue;
    sensors.push_back({.name = "RAPL " + name,
                       .path = zone + "/energy_uj",
                       .range = read_number(zone + "/max_energy_range_uj").value_or(0)});
  }
  return sensors;
}

bool names_a_processor(std::string label) {
  for (char& letter : label) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  const auto has = [&](std::string_view word) { return label.find(word) != std::string::npos; };
  return (has("socket") || has("package") || has("cpu")) && !has("core");
}

// A board's rails overlap in ways that sysfs does not tell. So only those labelled as processors are added up, and
// without such labels the first sensor stands alone.
std::vector<Sensor> hwmon_sensors(const std::string& sysfs) {
  std::vector<Sensor> first;
  for (const std::string_view files : {"energy*_input", "power*_input", "power*_average"}) {
    std::vector<Sensor> processors;
    for (const std::string& path : paths_like(fmt::format("{}/class/hwmon/hwmon*/{}", sysfs, files))) {
      const size_t file = path.rfind('/') + 1;
      const std::string driver = read_attribute(path.substr(0, file) + "name");
      if (std::ranges::any_of(kOtherDevices, [&](std::string_view other) { return driver.starts_with(other); }))
        continue;
      const std::string channel = path.substr(0, path.rfind('_'));
      const std::string label = read_attribute(channel + "_label");
      const Sensor sensor{fmt::format("hwmon {} {}", driver, label.empty() ? channel.substr(file) : label), path,
                          files.starts_with("energy")};
      if (names_a_processor(label)) processors.push_back(sensor);
      if (first.empty()) first.push_back(sensor);
    }
    if (!processors.empty()) return processors;
  }
  return first;
}

std::string unreadable(const Sensor& sensor) {
  const bool is_denied = access(sensor.path.c_str(), R_OK) != 0 && errno == EACCES;
  return fmt::format("{} {}", sensor.path, is_denied ? "may not be read by this user" : "gives no number");
}

double seconds_now() { return static_cast<double>(trace::now()) * 1e-9; }

}  // namespace

PowerMeter::PowerMeter(const std::string& sysfs) {
  for (const auto find : {rapl_sensors, hwmon_sensors}) {
    sensors_ = find(sysfs);
    if (sensors_.empty()) continue;
    const auto bad = std::ranges::find_if(sensors_, [](const Sensor& sensor) { return !read_number(sensor.path); });
    if (bad == sensors_.end()) {
      failure_.clear();
      return;
    }
    if (failure_.empty()) failure_ = unreadable(*bad);
  }
  if (failure_.empty()) failure_ = "this machine has no RAPL or hwmon power sensor";
}

void PowerMeter::start() {
  if (thread_.joinable() || !failure_.empty()) return;
  last_time_.reset();
  sample(seconds_now());
  is_running_ = true;
  thread_ = std::thread([this] { sample_until_stopped(); });
}

void PowerMeter::stop() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    is_running_ = false;
  }
  stopping_.notify_one();
  thread_.join();
  sample(seconds_now());
}

void PowerMeter::sample_until_stopped() {
  std::unique_lock lock(mutex_);
  while (!stopping_.wait_for(lock, kPeriod, [&] { return !is_running_; })) sample(seconds_now());
}

void PowerMeter::sample(double seconds) {
  const std::optional<double> before = std::exchange(last_time_, seconds);
  for (Sensor& sensor : sensors_) {
    if (!failure_.empty()) return;
    const std::optional<uint64_t> value = read_number(sensor.path);
    if (!value) {
      failure_ = unreadable(sensor);
      return;
    }
    const uint64_t last = std::exchange(sensor.last, *value);
    if (!before) continue;
    if (!sensor.counts_energy) {
      joules_ += static_cast<double>(last + *value) / 2 * (seconds - *before) * 1e-6;
    } else if (*value >= last || sensor.range >= last) {
      joules_ += static_cast<double>(*value + (*value < last ? sensor.range : 0) - last) * 1e-6;
    } else {
      failure_ = fmt::format("{} went backwards, and does not say where it wraps around", sensor.path);
    }
  }
  if (before) seconds_ += seconds - *before;
}

std::string PowerMeter::why_no_reading() const {
  if (!failure_.empty() || (joules_ > 0 && seconds_ > 0)) return failure_;
  return fmt::format("{} showed no energy: the time was too short, or the sensor is idle", sensors_.front().name);
}

std::optional<Power> PowerMeter::reading() const {
  if (!why_no_reading().empty()) return std::nullopt;
  std::vector<std::string> names;
  names.reserve(sensors_.size());
  for (const Sensor& sensor : sensors_) names.push_back(sensor.name);
  return Power{.sensors = join(names, " + "), .joules = joules_, .watts = joules_ / seconds_};
}

}  // namespace jumar::analysis
