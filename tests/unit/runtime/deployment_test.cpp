#include "runtime/deployment.h"

#include <gtest/gtest.h>

namespace clrprobe {
namespace {

TEST(Deployment, IsToldFromWhereTheRuntimeLies) {
  EXPECT_EQ(
      deployment_from_paths("/usr/lib/dotnet/shared/Microsoft.NETCore.App/8.0.0/libcoreclr.so", "/app/Shop"),
      "framework-dependent");
  EXPECT_EQ(deployment_from_paths("/app/libcoreclr.so", "/app/Shop"), "self-contained");
  EXPECT_EQ(deployment_from_paths("/libcoreclr.so", "/Shop"), "self-contained");
  EXPECT_EQ(deployment_from_paths("/srv/Shop/v2/libcoreclr.so", "/srv/Shop/v2/Shop"), "self-contained");
  EXPECT_EQ(deployment_from_paths("/root/.net/Shop/a1b2/libcoreclr.so", "/app/Shop"), "self-extracting");
  EXPECT_EQ(deployment_from_paths("/opt/clr/libcoreclr.so", "/usr/bin/python3"), "custom host");
}

}  // namespace
}  // namespace clrprobe
