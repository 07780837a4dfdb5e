#include "report/readers.h"

#include <gmock/gmock.h>
#include <zlib.h>

#include <random>

#include "base/error.h"
#include "profile/example.h"
#include "profile/kinds.h"
#include "report/writers.h"

namespace clrprobe {
namespace {

std::string uncompressed_pprof(const Profile& profile) {
  StringSink out;
  write_pprof(profile, out);
  std::string compressed = out.text();
  std::string bytes(1 << 16, '\0');
  z_stream stream{};
  stream.next_in = reinterpret_cast<Bytef*>(compressed.data());
  stream.avail_in = compressed.size();
  stream.next_out = reinterpret_cast<Bytef*>(bytes.data());
  stream.avail_out = bytes.size();
  inflateInit2(&stream, MAX_WBITS + 16);
  EXPECT_EQ(inflate(&stream, Z_FINISH), Z_STREAM_END);
  inflateEnd(&stream);
  return bytes.substr(0, stream.total_out);
}

Profile profile_with_everything(ProfileKind kind) {
  Profile profile;
  profile.info = {.kind = kind,
                  .pid = 7,
                  .command = "dotnet a=b.dll",
                  .runtime = ".NET 8",
                  .route = "gate",
                  .start_unix_ns = 1'700'000'000'000'000'000,
                  .duration_ns = 5,
                  .quality = {1, 2, 3, 4, 5, 6},
                  .notes = {"One.", "Two."}};
  StackId stack = empty_stack;
  for (const Frame& frame :
       {Frame{"[cut]", FrameKind::Marker}, Frame{"A.B", FrameKind::Application, "Shop", "/src/A.cs", 12},
        Frame{"A.B", FrameKind::Application, "Shop", "/src/A.cs", 13},
        Frame{"List<T>.Add", FrameKind::Framework, "Lib [x]", "", 0, 0}, Frame{"Byte[]", FrameKind::Type}}) {
    stack = profile.push(stack, profile.intern(frame));
  }
  // The variance is far beyond what 64 bits hold.
  profile.add({stack, profile.intern(Thread{9, "worker"}), Heap::Pinned}, {4e12, 8, 2.5e21});
  profile.add({profile.caller(stack)}, {100, 2});
  return profile;
}

std::string json_of(const Profile& profile) {
  StringSink out;
  write_json(profile, {}, out);
  return out.text();
}

TEST(Pprof, KeepsAllThatAReportShows) {
  for (const KindTraits& kind : kind_traits) {
    const Profile profile = profile_with_everything(*profile_kind_named(kind.name));
    EXPECT_EQ(json_of(parse_pprof(uncompressed_pprof(profile), {})), json_of(profile));
  }
}

TEST(Pprof, GivesAnotherSampleTypeOnRequest) {
  const std::string bytes = uncompressed_pprof(profile_with_everything(ProfileKind::Alloc));
  const Profile objects = parse_pprof(bytes, {.sample_type = "alloc_objects"});
  EXPECT_EQ(objects.total().value, 10);
  EXPECT_EQ(objects.total().variance, 0);
  EXPECT_EQ(traits_of(objects.info.kind).unit, Unit::Count);
  EXPECT_THROW(parse_pprof(bytes, {.sample_type = "cpu"}), Error);
}

TEST(Pprof, SaysThatItDropsNoFrames) {
  // Field 7, drop_frames, naming the first string that is not empty.
  const std::string bytes = uncompressed_pprof(profile_of({{"A;B", 1}})) + "\x38\x01";
  EXPECT_THAT(parse_pprof(bytes, {}).info.notes, testing::ElementsAre(testing::HasSubstr("drop_frames")));
}

TEST(Pprof, DamageGivesAnErrorOrAProfileAndNothingElse) {
  const std::string bytes = uncompressed_pprof(profile_with_everything(ProfileKind::Alloc));
  std::mt19937 random(1);
  size_t refusals = 0;
  for (size_t i = 0; i < bytes.size(); ++i) {
    std::string damaged = bytes;
    damaged[i] = static_cast<char>(random());
    for (const std::string& input : {damaged, bytes.substr(0, i)}) {
      try {
        json_of(parse_pprof(input, {}));
      } catch (const Error&) {
        ++refusals;
      }
    }
  }
  EXPECT_GT(refusals, bytes.size());
}

TEST(FoldedReader, ReadsFilesAsPeopleSaveThem) {
  for (const char* text : {"a;b c 1\nd 2\n",
                           "\xef\xbb\xbf"
                           "a;b c 1\r\n\r\nd 2",
                           "a;b c 1\rd 2\r", "# note\n a; b c\t1 \n\nd 0.5\nd  1.5\n"}) {
    EXPECT_EQ(values_of(parse_folded(text, {})), (StackValues{{"a;b c", 1}, {"d", 2}})) << text;
  }
}

TEST(FoldedReader, WarnsOfADifference) {
  EXPECT_THAT(parse_folded("a;b 1 2\na;c 3.5 0\n", {}).info.notes,
              testing::ElementsAre(testing::HasSubstr("two numbers")));
  EXPECT_THAT(parse_folded("a;worker 1 2\na;7 3\n", {}).info.notes, testing::IsEmpty());
}

TEST(FoldedReader, NamesABadLine) {
  for (const std::string line : {"a;b", "a;b 1,000", "a;b -1", "a;b nan", "a;b 1e99", "12", "; 3"}) {
    EXPECT_THAT([&] { parse_folded("a 1\n\n" + line + "\n", {}); },
                testing::ThrowsMessage<Error>(testing::StartsWith("line 3 ")))
        << line;
  }
}

TEST(FoldedReader, TakesUnitsAndTypesFromTheKind) {
  EXPECT_EQ(parse_folded("a 7", {ProfileKind::Locks}).total().value, 7000);
  const Profile alloc = parse_folded("A.B;A.B 7", {ProfileKind::Alloc});
  EXPECT_EQ(alloc.frame(0).kind, FrameKind::Application);
  EXPECT_EQ(alloc.frame(1).kind, FrameKind::Type);
}

}  // namespace
}  // namespace clrprobe
