#include "symbols/deps_files.h"

#include <gtest/gtest.h>

namespace clrprobe {
namespace {

TEST(DepsFiles, TellProjectsFromPackages) {
  const Origins origins = parse_deps(
      "\xef\xbb\xbf"
      R"({
    "targets": {"net": {
      "Shop/1": {"runtime": {"Shop.dll": {}}},
      "Sql/2": {"runtimeTargets": {"runtimes/unix/lib/net8.0/Sql.Client.dll": {"rid": "unix"}}},
      "Loose/3": {"runtime": {"Loose.dll": {}}}}},
    "libraries": {"Shop/1": {"type": "project"}, "Sql/2": {"type": "package"}, "Loose/3": {"type": "reference"}}})");
  EXPECT_EQ(origins, (Origins{{"Shop", Origin::Project}, {"Sql.Client", Origin::Library}}));
}

TEST(DepsFiles, AnyOtherTextListsNothing) {
  for (const std::string& text : {std::string(), std::string("7"), std::string(R"({"targets": [1]})"),
                                  std::string(1 << 18, '[') + std::string(1 << 18, ']')})
    EXPECT_TRUE(parse_deps(text).empty());
}

}  // namespace
}  // namespace clrprobe
