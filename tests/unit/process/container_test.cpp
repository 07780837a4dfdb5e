#include "process/container.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace clrprobe {
namespace {

const std::string some_id = "3f4e9b1c7a2d8e6f0b5c4a3d2e1f9087a6b5c4d3e2f1908172635445362718a9";

TEST(ContainerId, IsFoundInEachEnginesSpelling) {
  for (const char* cgroups : {
           "0::/docker/{}\n",
           "0::/system.slice/docker-{}.scope\n",
           "0::/kubepods.slice/kubepods-pod2c48913c_b29f_11e7.slice/cri-containerd-{}.scope\n",
           "0::/system.slice/containerd.service/kubepods-pod2c48913c.slice:cri-containerd:{}\n",
           "0::/machine.slice/libpod-{}.scope/container\n",
           "0::/../{}\n",
           "5:rdma:/\n4:memory:/kubepods/burstable/pod2c48913c-b29f-11e7/{}\n",
       }) {
    EXPECT_EQ(container_id_in(fmt::format(fmt::runtime(cgroups), some_id)), some_id) << cgroups;
  }
}

TEST(ContainerId, IsTheInnermost) {
  EXPECT_EQ(container_id_in("0::/docker/" + std::string(64, 'a') + "/docker/" + some_id), some_id);
}

TEST(ContainerId, IsAbsentOutsideAContainer) {
  for (const std::string& cgroups :
       std::vector<std::string>{"", "0::/\n", "0::/user.slice/user-1000.slice/session-2.scope\n",
                                "0::/docker/" + some_id.substr(1), "0::/docker/0" + some_id,
                                "0::/machine.slice/libpod-conmon-" + some_id + ".scope"}) {
    EXPECT_EQ(container_id_in(cgroups), std::nullopt) << cgroups;
  }
}

}  // namespace
}  // namespace clrprobe
