#include <fcntl.h>
#include <gmock/gmock.h>

#include <algorithm>

#include "runtime/events/catalogue.h"

namespace clrprobe {
namespace {

class LttngFixture : public testing::Test {
 protected:
  uint64_t address_of(std::string_view name) const {
    const auto symbols = file_->internal_symbols();
    const auto symbol = std::ranges::find(symbols, name, &ElfSymbol::name);
    return symbol == symbols.end() ? ~uint64_t{0} : symbol->address;
  }

  std::unique_ptr<ElfFile> file_ = ElfFile::open(FileDescriptor(open(LTTNG_FIXTURE, O_RDONLY | O_CLOEXEC)));
  CodeIndex code_{*file_};
  EventCatalogue catalogue_{code_};
};

TEST_F(LttngFixture, ListsTheRuntimesEventsAndNoOthers) {
  std::vector<std::string> names;
  for (const RuntimeEvent& event : catalogue_.events()) names.push_back(event.provider + ":" + event.name);
  EXPECT_THAT(names, testing::ElementsAre("DotNETRuntime:GCStart_V1", "DotNETRuntime:GCStart_V2",
                                          "DotNETRuntimePrivate:BGCBegin"));
}

TEST_F(LttngFixture, FindsFireFunctionsWithoutUsingSymbols) {
  ASSERT_EQ(catalogue_.events().size(), 3U);
  for (const RuntimeEvent& event : catalogue_.events())
    EXPECT_EQ(event.fire, address_of("FireEtXplat" + event.name));
}

TEST_F(LttngFixture, FindsCallsAndTailCalls) {
  std::vector<size_t> calls;
  for (const RuntimeEvent& event : catalogue_.events()) calls.push_back(event.calls.size());
  EXPECT_THAT(calls, testing::ElementsAre(0, 1, 1));
  ASSERT_NE(catalogue_.newest_called("GCStart"), nullptr);
  EXPECT_EQ(catalogue_.newest_called("GCStart")->calls.front().function.start, address_of("collect"));
  EXPECT_EQ(catalogue_.newest_called("BGCBegin"), nullptr);
}

TEST(RuntimeEvent, SplitsItsNameIntoFamilyAndVersion) {
  const auto parts = [](const char* name) {
    const RuntimeEvent event{.name = name};
    return std::pair(std::string(event.family()), event.version());
  };
  EXPECT_THAT(parts("GCStart_V2"), testing::Pair("GCStart", 2));
  EXPECT_THAT(parts("GCTriggered"), testing::Pair("GCTriggered", 0));
  EXPECT_THAT(parts("MethodDCStartV2"), testing::Pair("MethodDCStartV2", 0));
  EXPECT_THAT(parts("Odd_Value"), testing::Pair("Odd_Value", 0));
  EXPECT_THAT(parts("_V"), testing::Pair("_V", 0));
}

}  // namespace
}  // namespace clrprobe
