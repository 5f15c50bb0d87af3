// Energy as the machine's sensors report it: RAPL, or else hwmon. Nothing is ever estimated.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "analysis/profile.h"

namespace jumar::analysis {

class PowerMeter {
 public:
  explicit PowerMeter(const std::string& sysfs = "/sys");
  ~PowerMeter() { stop(); }

  // Only the times between these count. Meanwhile a thread reads the sensors ten times a second.
  void start();
  void stop();

  // One reading of the sensors, at this time. The thread calls it; a test may do so in its place.
  void sample(double seconds);

  // Call these while it is stopped.
  std::optional<Power> reading() const;
  std::string why_no_reading() const;  // empty if there is one

  struct Sensor {
    std::string name;
    std::string path;
    bool counts_energy = true;  // in microjoules; otherwise it gives microwatts
    uint64_t range = 0;         // at which the counter wraps around, if that is known
    uint64_t last = 0;
  };

 private:
  void sample_until_stopped();

  std::vector<Sensor> sensors_;
  std::string failure_;
  std::optional<double> last_time_;
  double seconds_ = 0;
  double joules_ = 0;

  std::mutex mutex_;
  std::condition_variable stopping_;
  bool is_running_ = false;
  std::thread thread_;
};

}  // namespace jumar::analysis
