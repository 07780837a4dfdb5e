#include "process/overlay.h"
#include <gmock/gmock.h>

namespace clrprobe {

namespace {

constexpr std::string_view overlay_mounts =
    "1 0 0:30 / / rw shared:1 - overlay overlay rw,lowerdir=/l/top:/l/my\\040base,upperdir=/u,workdir=/w\n"
    "2 1 8:1 /data /app rw - ext4 /dev/sda1 rw\n"
    "3 1 0:31 /sub /opt rw - overlay overlay rw,lowerdir+=/one,lowerdir+=/two\n";

TEST(Overlay, ListsTheLowerLayersTopmostFirst) {
  EXPECT_THAT(lower_layer_paths(overlay_mounts, "/apps/a.so"),
              testing::ElementsAre("/l/top/apps/a.so", "/l/my base/apps/a.so"));
  EXPECT_THAT(lower_layer_paths(overlay_mounts, "/opt/a.so"),
              testing::ElementsAre("/one/sub/a.so", "/two/sub/a.so"));
}

TEST(Overlay, AVolumeOnTopHasNone) {
  EXPECT_THAT(lower_layer_paths(overlay_mounts, "/app/a.so"), testing::IsEmpty());
}

}  // namespace

}  // namespace clrprobe
