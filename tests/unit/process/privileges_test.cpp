#include "process/privileges.h"

#include <gmock/gmock.h>
#include <linux/capability.h>

namespace clrprobe {
namespace {

std::vector<std::string_view> missing_with(std::initializer_list<int> granted) {
  uint64_t mask = 0;
  for (const int bit : granted) mask |= uint64_t{1} << bit;
  std::vector<std::string_view> names;
  for (const NeededCapability& capability : missing_capabilities(mask)) names.push_back(capability.name);
  return names;
}

TEST(Privileges, StrongerCapabilitiesStandInForWeakerOnes) {
  EXPECT_THAT(missing_with({}), testing::SizeIs(5));
  EXPECT_THAT(missing_with({CAP_SYS_ADMIN, CAP_DAC_OVERRIDE}), testing::ElementsAre("CAP_SYS_PTRACE"));
  EXPECT_THAT(missing_with({CAP_BPF, CAP_PERFMON, CAP_SYS_PTRACE, CAP_DAC_READ_SEARCH}),
              testing::ElementsAre("CAP_CHECKPOINT_RESTORE"));
}

TEST(Privileges, OnlyTheIdentityMapIsTheInitialUserNamespace) {
  EXPECT_TRUE(is_initial_user_namespace("         0          0 4294967295\n"));
  EXPECT_FALSE(
      is_initial_user_namespace("         0       1000          1\n         1     100000      65536\n"));
}

}  // namespace
}  // namespace clrprobe
