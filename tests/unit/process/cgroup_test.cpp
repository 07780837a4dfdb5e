#include "process/cgroup.h"

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>

namespace clrprobe {
namespace {

class Cgroups : public testing::Test {
 protected:
  ~Cgroups() override { std::filesystem::remove_all(root); }

  void write(const std::string& path, const std::string& text) const {
    std::filesystem::create_directories(std::filesystem::path(root + path).parent_path());
    std::ofstream(root + path) << text;
  }

  const std::string root = testing::TempDir() + "clrprobe-cgroups-" + std::to_string(getpid());
};

TEST_F(Cgroups, TheLimitsOfAPodHoldForItsContainer) {
  write("/pod/cpu.max", "150000 100000\n");
  write("/pod/cpu.stat", "usage_usec 5\nnr_periods 40\nnr_throttled 10\n");
  write("/pod/memory.max", "1000\n");
  write("/pod/memory.current", "900\n");
  write("/pod/memory.stat", "anon 600\ninactive_file 300\n");
  write("/pod/app/cpu.max", "max 100000\n");
  write("/pod/app/memory.max", "max\n");
  const CpuLimit cpu = cpu_limit_of("0::/pod/app\n", root).value_or(CpuLimit());
  EXPECT_EQ(std::tuple(cpu.cores, cpu.periods, cpu.throttled_periods), std::tuple(1.5, 40U, 10U));
  const MemoryLimit memory = memory_limit_of("0::/pod/app\n", root).value_or(MemoryLimit());
  EXPECT_EQ(std::tuple(memory.limit, memory.needed), std::tuple(1000U, 600U));
}

TEST_F(Cgroups, Version1HasAFolderForEachController) {
  write("/cpu/app/cpu.cfs_quota_us", "50000\n");
  write("/cpu/app/cpu.cfs_period_us", "100000\n");
  write("/memory/app/memory.limit_in_bytes", "9223372036854771712\n");
  const std::string groups = "5:memory:/app\n4:cpu,cpuacct:/app\n3:cpuset:/other\n";
  EXPECT_EQ(cpu_limit_of(groups, root).value_or(CpuLimit()).cores, 0.5);
  EXPECT_FALSE(memory_limit_of(groups, root));
}

TEST_F(Cgroups, AGroupOutsideOurNamespaceDoesNotGetOurLimits) {
  write("/cpu.max", "100000 100000\n");
  EXPECT_FALSE(cpu_limit_of("0::/../other\n", root));
}

}  // namespace
}  // namespace clrprobe
