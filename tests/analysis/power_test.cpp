// The power meter, on made-up sysfs trees.
#include "analysis/power.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>

namespace jumar::analysis {
namespace {

class Sysfs : public testing::Test {
 protected:
  void TearDown() override { std::filesystem::remove_all(root); }

  void put(const std::string& name, const std::string& text) const {
    const std::filesystem::path path = root + "/class/" + name;
    std::filesystem::create_directories(path.parent_path());
    std::ofstream(path) << text << "\n";
  }
  void put_zone(const std::string& zone, const std::string& name, int64_t joules) const {
    put("powercap/" + zone + "/name", name);
    put("powercap/" + zone + "/max_energy_range_uj", "100000000");
    put("powercap/" + zone + "/energy_uj", std::to_string(joules * 1'000'000));
  }

  const std::string root = testing::TempDir() + "jumar-sysfs-" + std::to_string(getpid());
};

void expect_reading(const PowerMeter& meter, const std::string& sensors, double joules, double watts) {
  const std::optional<Power> power = meter.reading();
  ASSERT_TRUE(power) << meter.why_no_reading();
  EXPECT_EQ(power->sensors, sensors);
  EXPECT_NEAR(power->joules, joules, 1e-9);
  EXPECT_NEAR(power->watts, watts, 1e-9);
}

void expect_none(const PowerMeter& meter, const std::string& cause) {
  EXPECT_FALSE(meter.reading());
  EXPECT_NE(meter.why_no_reading().find(cause), std::string::npos) << meter.why_no_reading();
}

TEST_F(Sysfs, RaplAddsPackagesAndMemoryButCountsNothingTwice) {
  const auto put_all = [&](int64_t joules) {
    put_zone("intel-rapl:0", "package-0", 10 * joules);
    put_zone("intel-rapl:0:0", "core", 7 * joules);
    put_zone("intel-rapl:0:1", "dram", 2 * joules);
    put_zone("intel-rapl:1", "package-1", 20 * joules);
    put_zone("intel-rapl:2", "psys", 40 * joules);
    put_zone("intel-rapl-mmio:0", "package-0", 10 * joules);
  };
  put_all(1);
  PowerMeter meter(root);
  meter.sample(5);
  put_all(2);
  meter.sample(7);
  expect_reading(meter, "RAPL package-0 + RAPL dram + RAPL package-1", 32, 16);
}

TEST_F(Sysfs, RaplWrapsAroundManyTimes) {
  put_zone("intel-rapl:0", "package-0", 0);
  PowerMeter meter(root);
  for (int second = 0; second <= 10; ++second) {
    put_zone("intel-rapl:0", "package-0", (90 + 45 * second) % 100);
    meter.sample(second);
  }
  expect_reading(meter, "RAPL package-0", 450, 45);
}

TEST_F(Sysfs, OnlyTheTimesBetweenStartAndStopCount) {
  put_zone("intel-rapl:0", "package-0", 1);
  PowerMeter meter(root);
  // A rename, so that the meter's thread never finds the file empty.
  const auto set = [&](const std::string& microjoules) {
    put("next", microjoules);
    std::filesystem::rename(root + "/class/next", root + "/class/powercap/intel-rapl:0/energy_uj");
  };
  meter.start();
  set("3000000");
  meter.stop();
  set("50000000");
  meter.start();
  set("55000000");
  meter.stop();
  ASSERT_TRUE(meter.reading()) << meter.why_no_reading();
  EXPECT_NEAR(meter.reading()->joules, 7, 1e-9);
}

TEST_F(Sysfs, HwmonEnergyIsThatOfTheSockets) {
  put("hwmon/hwmon0/name", "amd_energy");
  const auto put_all = [&](const std::string& microjoules) {
    for (int channel = 1; const char* label : {"Ecore000", "Esocket0", "Esocket1"}) {
      put(fmt::format("hwmon/hwmon0/energy{}_label", channel), label);
      put(fmt::format("hwmon/hwmon0/energy{}_input", channel++), microjoules);
    }
  };
  put_all("1000000");
  PowerMeter meter(root);
  meter.sample(0);
  put_all("4000000");
  meter.sample(0.5);
  expect_reading(meter, "hwmon amd_energy Esocket0 + hwmon amd_energy Esocket1", 6, 12);
  put_all("5");
  meter.sample(1);
  expect_none(meter, "went backwards");
}

TEST_F(Sysfs, HwmonPowerIsIntegratedWhenRaplCannotBeRead) {
  put("powercap/intel-rapl:0/name", "package-0");
  put("hwmon/hwmon0/name", "amdgpu");
  put("hwmon/hwmon0/power1_input", "99000000");
  expect_none(PowerMeter(root), "intel-rapl:0/energy_uj");

  put("hwmon/hwmon1/name", "ina226");
  put("hwmon/hwmon1/power1_input", "4000000");
  PowerMeter meter(root);
  meter.sample(0);
  put("hwmon/hwmon1/power1_input", "8000000");
  meter.sample(1);
  meter.sample(4);
  expect_reading(meter, "hwmon ina226 power1", 6 + 24, 7.5);
}

TEST_F(Sysfs, NothingIsMadeUp) {
  expect_none(PowerMeter(root), "no RAPL or hwmon");
  put_zone("intel-rapl:0", "package-0", 5);
  PowerMeter meter(root);
  meter.sample(0);
  meter.sample(1);
  expect_none(meter, "showed no energy");
  put("powercap/intel-rapl:0/energy_uj", "6000000 or so");
  meter.sample(2);
  expect_none(meter, "gives no number");
}

}  // namespace
}  // namespace jumar::analysis
