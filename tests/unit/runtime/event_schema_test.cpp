#include <gmock/gmock.h>

#include "runtime/events/diagnostics_protocol.h"
#include "runtime/events/manifest.h"
#include "runtime/events/near_names.h"
#include "runtime/events/schema.h"

namespace clrprobe {
namespace {

using namespace std::string_literals;

std::vector<std::string_view> field_names_of(const std::string& name) {
  std::vector<std::string_view> names;
  for (const EventField& field : event_fields({"DotNETRuntime", name})) names.push_back(field.name);
  return names;
}

TEST(EventSchema, HasTheFieldsOfItsVersion) {
  EXPECT_THAT(field_names_of("ContentionStop"), testing::ElementsAre("ContentionFlags", "ClrInstanceID"));
  EXPECT_THAT(field_names_of("ContentionStop_V1"),
              testing::ElementsAre("ContentionFlags", "ClrInstanceID", "DurationNs"));
  EXPECT_EQ(field_names_of("GCAllocationTick_V3").back(), "Address");
  EXPECT_EQ(field_names_of("GCAllocationTick_V4").back(), "ObjectSize");
  EXPECT_EQ(field_names_of("GCAllocationTick_V9"), field_names_of("GCAllocationTick_V4"));
}

TEST(EventSchema, KnowsNothingOfAnUnknownEvent) {
  EXPECT_TRUE(field_names_of("Tomorrow_V1").empty());
  EXPECT_FALSE(event_filter({"DotNETRuntime", "Tomorrow_V1"}));
  EXPECT_FALSE(event_filter({"DotNETRuntimePrivate", "GCStart_V2"}));
}

TEST(EventSchema, EveryRowFitsAProbeAndNoKeywordMakesTheRuntimeAct) {
  constexpr uint64_t starts_a_collection = 0x800000;
  constexpr uint64_t enumerates_methods = 0x40 | 0x80;
  for (const char* provider : {"DotNETRuntime", "DotNETRuntimePrivate"}) {
    ASSERT_FALSE(manifest_of(provider).empty());
    for (const ManifestRow& row : manifest_of(provider)) {
      EXPECT_LE(event_fields({provider, std::string(row.family) + "_V9"}).size(), 16U) << row.family;
      EXPECT_EQ(row.keywords & (starts_a_collection | enumerates_methods), 0U) << row.family;
    }
  }
}

TEST(EventSchema, NamesEnumerators) {
  EXPECT_EQ(enumerator_name("GCStart", "Reason", 1), "Induced");
  EXPECT_EQ(enumerator_name("GCSuspendEEBegin", "Reason", 6), "GCPrep");
  EXPECT_EQ(enumerator_name("GCStart", "Reason", 99), "");
  EXPECT_EQ(enumerator_name("GCStart", "Count", 1), "");
}

TEST(DiagnosticsRequest, AsksForNoRundownAndFromVersion9ForNoStacks) {
  std::string name;
  for (const char c : "Microsoft-Windows-X") name += {c, '\0'};
  const std::string provider =
      "\1\0\0\0"s + "\x10\x80\0\0\0\0\0\0"s + "\5\0\0\0"s + "\x14\0\0\0"s + name + "\0\0\0\0"s;
  const std::string buffer_and_format = "\4\0\0\0\1\0\0\0"s;
  const ProviderFilters filters = {{"X", {0x8010, 5}}};
  EXPECT_EQ(start_session_request(8, filters),
            "DOTNET_IPC_V1\0\x5d\0\2\3\0\0"s + buffer_and_format + '\0' + provider);
  EXPECT_EQ(start_session_request(9, filters),
            "DOTNET_IPC_V1\0\x5e\0\2\4\0\0"s + buffer_and_format + "\0\0"s + provider);
}

TEST(DiagnosticsRequest, StopsASessionByItsId) {
  EXPECT_EQ(as_text(stop_session_request(0x0807060504030201)),
            "DOTNET_IPC_V1\0\x1c\0\2\1\0\0\1\2\3\4\5\6\7\x08"s);
}

TEST(DiagnosticsReply, IsASessionARefusalOrNeither) {
  using enum DiagnosticsReply::Kind;
  const auto parse = [](const std::string& bytes) {
    const DiagnosticsReply reply = parse_diagnostics_reply(as_bytes(bytes));
    return std::pair(reply.kind, reply.value);
  };
  const std::string session = "DOTNET_IPC_V1\0\x1c\0\xff\0\0\0\1\2\0\0\0\0\0\3"s;
  const std::string refusal = "DOTNET_IPC_V1\0\x18\0\xff\xff\0\0\x85\x13\x13\x80"s;
  EXPECT_EQ(parse(session), std::pair(Session, uint64_t{0x0300000000000201}));
  EXPECT_EQ(parse(refusal), std::pair(Refusal, uint64_t{0x80131385}));
  for (const std::string& whole : {session, refusal}) {
    for (size_t size = 0; size < whole.size(); ++size)
      EXPECT_EQ(parse(whole.substr(0, size)).first, Incomplete);
    // The magic, the size and the command all count.
    for (size_t at = 0; at < 18; ++at) {
      std::string damaged = whole;
      damaged[at] ^= 0x40;
      EXPECT_EQ(parse(damaged).first, Malformed) << at;
    }
  }
  EXPECT_EQ(parse("H").first, Malformed);
}

TEST(NearNames, SuggestsWhatAMisspellingMeant) {
  const std::vector<std::string> names = {"GCStart_V2", "GCEnd_V1", "ExceptionThrown_V1",
                                          "ExceptionThrownStop"};
  EXPECT_EQ(suggest_names("gcstrat*", names), "did you mean GCStart_V2? ");
  EXPECT_EQ(suggest_names("ExeptionThrown", names), "did you mean ExceptionThrown_V1, ExceptionThrownStop? ");
  EXPECT_EQ(suggest_names("maloc", {"mlock", "__malloc", "malloc"}),
            "did you mean malloc, mlock, __malloc? ");
  EXPECT_EQ(suggest_names("malloc", names), "");
  EXPECT_EQ(suggest_names("*?", names), "");
}

}  // namespace
}  // namespace clrprobe
