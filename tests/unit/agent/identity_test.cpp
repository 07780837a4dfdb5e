#include "agent/identity.h"

#include <gtest/gtest.h>

#include "agent/watchlist.h"

namespace clrprobe {

TEST(PodUid, IsFoundUnderEitherCgroupDriver) {
  const std::string uid = "0f6a1c2e-3b4d-4e5f-8a9b-0c1d2e3f4a5b";
  EXPECT_EQ(pod_uid_in("0::/../../burstable/pod" + uid + "/abc\n"), uid);
  EXPECT_EQ(pod_uid_in(
                "0::/kubepods.slice/kubepods-pod0f6a1c2e_3b4d_4e5f_8a9b_0c1d2e3f4a5b.slice/crio-abc.scope\n"),
            uid);
  EXPECT_EQ(pod_uid_in("0::/machine.slice/libpod-" + std::string(64, 'a') + ".scope\n"), "");
}

TEST(PodMounts, ComeFromTheSourcesOfMountsAndNotFromTheirPlaces) {
  const std::string uid(32, 'c');
  const std::string hosts = "9 8 8:1 /pods/" + uid + "/etc-hosts /etc/hosts rw - ext4 /dev/sdb rw\n";
  EXPECT_EQ(pod_mounts_in(hosts).uid, uid);
  EXPECT_EQ(pod_mounts_in(hosts + "7 8 8:1 /pods/" + uid + "/containers/app/1f /dev/termination-log rw\n")
                .container,
            "app");
  EXPECT_EQ(pod_mounts_in("7 8 8:1 / /pods/" + uid + "/containers/app/1f rw\n").uid, "");
}

TEST(Namespace, IsTheFirstDomainSearched) {
  EXPECT_EQ(namespace_in("nameserver 10.0.0.10\nsearch prod.svc.cluster.local svc.cluster.local\n"), "prod");
  EXPECT_EQ(namespace_in("search office.example.com\n"), "");
}

TEST(ProcessChoice, AShortNameIsNoContainersId) {
  const Labels labels{{"container", "app"}, {"container_id", "db" + std::string(62, '0')}};
  EXPECT_FALSE(ProcessChoice{.containers = {"db"}}.fits_place(labels));
  EXPECT_FALSE(ProcessChoice{.containers = {"db*000*"}}.fits_place(labels));
  EXPECT_TRUE(ProcessChoice{.containers = {"DB0000"}}.fits_place(labels));
}

}  // namespace clrprobe
