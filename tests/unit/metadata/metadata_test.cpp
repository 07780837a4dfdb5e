#include <gmock/gmock.h>

#include "metadata/assembly_metadata.h"
#include "metadata/metadata_builder.h"
#include "metadata/portable_pdb.h"
#include "metadata/ready_to_run.h"

namespace clrprobe {
namespace {

using testing::ElementsAre;

MetadataBuilder shop_metadata() {
  MetadataBuilder builder;
  builder.module("Shop.dll");
  builder.type("Shop", "Cart`1");
  builder.method("Add");
  builder.method("Clear");
  builder.type("", "Line", 1);
  builder.method("Total");
  builder.type("", "Tax", 2);
  builder.row(0x2a, {0, 0, 1 << 1, builder.string("TItem")});
  builder.row(0x2a, {0, 0, 2 << 1 | 1, builder.string("TKey")});
  return builder;
}

TEST(AssemblyMetadata, NamesTypesMethodsAndParametersInBothForms) {
  for (const char* form : {"#~", "#-"}) {
    const BufferMemory memory(shop_metadata().build(form));
    const AssemblyMetadata metadata = AssemblyMetadata::open(memory.region()).value();
    EXPECT_EQ(metadata.assembly_name(), "Shop.dll");
    EXPECT_THAT(metadata.version_id(), testing::Each(7));
    EXPECT_EQ(metadata.type(3).value().name_space, "Shop");
    EXPECT_THAT(metadata.type(3).value().names, ElementsAre("Cart`1", "Line", "Tax"));
    EXPECT_EQ(metadata.method_name(1, 2), "Clear");
    EXPECT_EQ(metadata.method_name(2, 3), "Total");
    EXPECT_THAT(metadata.type_parameters(1), ElementsAre("TItem"));
    EXPECT_THAT(metadata.method_parameters(2), ElementsAre("TKey"));
    EXPECT_FALSE(metadata.type(0));
    EXPECT_FALSE(metadata.type(4));
  }
}

TEST(AssemblyMetadata, SearchesATableThatIsNotDeclaredSorted) {
  MetadataBuilder builder = shop_metadata();
  builder.sorted = false;
  builder.row(0x2a, {1, 0, 1 << 1, builder.string("TLate")});
  const BufferMemory memory(builder.build());
  EXPECT_THAT(AssemblyMetadata::open(memory.region()).value().type_parameters(1),
              ElementsAre("TItem", "TLate"));
}

TEST(AssemblyMetadata, RefusesAMethodOfAnotherType) {
  const BufferMemory memory(shop_metadata().build());
  EXPECT_FALSE(AssemblyMetadata::open(memory.region()).value().method_name(1, 3));
}

TEST(AssemblyMetadata, RefusesATypeNestedInItself) {
  MetadataBuilder builder;
  builder.module("Loop.dll");
  builder.type("", "Loop", 1);
  const BufferMemory memory(builder.build());
  EXPECT_FALSE(AssemblyMetadata::open(memory.region()).value().type(1));
}

TEST(AssemblyMetadata, CutShortGivesTheRightNameOrNone) {
  const std::vector<uint8_t> whole = shop_metadata().build();
  int named = 0;
  for (size_t size = 0; size <= whole.size(); ++size) {
    const BufferMemory memory(std::vector<uint8_t>(whole.data(), whole.data() + size));
    const auto metadata = AssemblyMetadata::open(Region(memory, 0, whole.size()));
    const auto name = metadata ? metadata->method_name(1, 2) : std::nullopt;
    EXPECT_EQ(name.value_or("Clear"), "Clear");
    named += static_cast<int>(name.has_value());
  }
  EXPECT_GT(named, 0);
}

TEST(CompressedIntegers, MatchTheExamplesOfTheStandard) {
  const std::vector<uint8_t> bytes = {0x7f, 0xae, 0x57, 0xdf, 0xff, 0xff, 0xff,
                                      0x7b, 0x80, 0x01, 0x80, 0x80, 0xe0};
  ByteReader reader(bytes);
  EXPECT_EQ(read_compressed_unsigned(reader), 0x7fU);
  EXPECT_EQ(read_compressed_unsigned(reader), 0x2e57U);
  EXPECT_EQ(read_compressed_unsigned(reader), 0x1fffffffU);
  EXPECT_EQ(read_compressed_signed(reader), -3);
  EXPECT_EQ(read_compressed_signed(reader), -8192);
  EXPECT_EQ(read_compressed_signed(reader), 64);
  read_compressed_unsigned(reader);
  EXPECT_FALSE(reader.ok());
}

TEST(PortablePdb, FollowsHiddenPointsBackwardStepsAndOtherDocuments) {
  MetadataBuilder builder;
  const auto part = [&](std::string_view text) {
    return static_cast<uint8_t>(builder.blob({text.begin(), text.end()}));
  };
  builder.row(0x30, {builder.blob({'/', 0, part("src"), part("Cart.cs")}), 0, 0, 0});
  builder.row(0x30, {builder.blob({'\\', part("C:"), part("Other.cs")}), 0, 0, 0});
  // clang-format off
  builder.row(0x31, {0, builder.blob({0, 1,
                                      2, 0, 5, 40, 9,    // IL 2: line 40
                                      4, 0, 0,           // IL 6: hidden
                                      4, 1, 0, 0x7b, 0,  // IL 10: three lines up
                                      0, 2,              // the other document
                                      5, 0, 5, 20, 0})});  // IL 15: ten lines down
  // clang-format on
  const std::vector<uint8_t> bytes = builder.build();
  const PortablePdb pdb = PortablePdb::open(std::make_unique<BufferMemory>(bytes), bytes.size()).value();
  EXPECT_FALSE(pdb.line_at(1, 1));
  EXPECT_EQ(pdb.line_at(1, 2), (SourceLine{"/src/Cart.cs", 40}));
  EXPECT_EQ(pdb.line_at(1, 9), (SourceLine{"/src/Cart.cs", 40}));
  EXPECT_EQ(pdb.line_at(1, 14), (SourceLine{"/src/Cart.cs", 37}));
  EXPECT_EQ(pdb.line_at(1, 99), (SourceLine{"C:/Other.cs", 47}));
  EXPECT_FALSE(pdb.line_at(2, 0));
}

TEST(PortablePdb, TakesAnySeparatorAndAFirstLineOfZero) {
  MetadataBuilder builder;
  const auto part = static_cast<uint8_t>(builder.blob({'a'}));
  builder.row(0x30, {builder.blob({'.', part, part}), 0, 0, 0});
  builder.row(0x31, {1, builder.blob({0, 0, 0, 1, 0, 1, 4, 0, 1, 20, 0})});
  const std::vector<uint8_t> bytes = builder.build();
  const PortablePdb pdb = PortablePdb::open(std::make_unique<BufferMemory>(bytes), bytes.size()).value();
  EXPECT_EQ(pdb.line_at(1, 4), (SourceLine{"a.a", 10}));
}

TEST(NativeArray, FindsOnlyTheElementsThatExist) {
  // 32 elements in two blocks: the first holds only number 5, the second is a tree that holds 24 and 25.
  // clang-format off
  const BufferMemory memory({0x01, 0x02, 2, 4,
                             5 << 3, 0xaa,
                             (1 << 2 | 2) << 1, 1 << 1, 1 << 1, (2 << 2 | 3) << 1, 0xbb, 0xcc});
  // clang-format on
  std::map<uint32_t, uint64_t> found;
  for (uint32_t index = 0; index < 40; ++index) {
    if (const auto offset = native_array_element(memory.region(), index)) found[index] = *offset;
  }
  EXPECT_EQ(found, (std::map<uint32_t, uint64_t>{{5, 5}, {24, 10}, {25, 11}}));
}

TEST(ReadyToRunImage, MapsColdPartsToTheirMethods) {
  std::vector<uint8_t> pairs;
  for (const uint32_t index : {10, 2, 12, 7}) append_value(pairs, index);
  const BufferMemory memory(pairs);
  const ReadyToRunImage image{.hot_cold_map = memory.region()};
  EXPECT_FALSE(image.hot_function_of(9));
  EXPECT_EQ(image.hot_function_of(11), 2U);
  EXPECT_EQ(image.hot_function_of(12), 7U);
}

}  // namespace
}  // namespace clrprobe
