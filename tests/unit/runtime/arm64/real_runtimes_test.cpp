#include <fcntl.h>
#include <gtest/gtest.h>
#include <filesystem>

#include "arch/probing.h"
#include "runtime/alloc/tick_sites.h"
#include "runtime/entry_points.h"
#include "runtime/events/catalogue.h"

namespace clrprobe {
namespace {

// The finders that need a live process are tried in the guest.
class RealRuntime : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const std::string path = std::string(ARM64_RUNTIMES) + "/" + GetParam() +
                             "/shared/Microsoft.NETCore.App/" + GetParam() + "/libcoreclr.so";
    file = ElfFile::open(FileDescriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)));
    ASSERT_TRUE(file) << path << " is missing; `scripts/parts/fetch-runtimes arm64` fetches it";
    code = std::make_unique<CodeIndex>(*file);
  }

  std::unique_ptr<ElfFile> file;
  std::unique_ptr<CodeIndex> code;
};

TEST_P(RealRuntime, HasATickForEachCollectorAtWhichTheKernelCanProbe) {
  const std::vector<TickSite> sites = find_tick_sites(*code);
  // 11 has the function inlined; its disassembly shows twenty calls of the sink.
  EXPECT_EQ(sites.size(), GetParam().starts_with("11") ? 20 : 2);
  for (const TickSite& site : sites) {
    EXPECT_TRUE(is_steppable(file->bytes_at(site.address).first(4))) << std::hex << site.address;
    const auto instruction = decode_instruction(file->bytes_at(site.address), site.address);
    EXPECT_TRUE(instruction && is_emulated(*instruction)) << std::hex << site.address;
    EXPECT_TRUE(site.bytes.known() && site.generation.known() && site.object_size.known());
  }
}

TEST_P(RealRuntime, HasItsEventsWithTheirCallers) {
  const EventCatalogue catalogue(*code);
  for (const char* family :
       {"ExceptionThrown", "GCStart", "GCTriggered", "GCSuspendEEBegin", "GCRestartEEEnd", "ContentionStart"})
    EXPECT_TRUE(catalogue.newest_called(family)) << family;
  EXPECT_GT(
      std::ranges::count_if(catalogue.events(), [](const RuntimeEvent& each) { return !each.calls.empty(); }),
      140);
  EXPECT_TRUE(find_fcall(*code, "GetCompilationTimeInTicks"));
}

INSTANTIATE_TEST_SUITE_P(Arm64, RealRuntime, testing::Values("8.0.31", "9.0.20", "10.0.12", "11.0.0"));

}  // namespace
}  // namespace clrprobe
