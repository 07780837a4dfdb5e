#include <gmock/gmock.h>

#include <cstring>

#include "metadata/metadata_builder.h"
#include "runtime/naming/contract_descriptor.h"
#include "symbols/managed_names.h"
#include "symbols/metered_memory.h"

namespace clrprobe {
namespace {

// The structures of a runtime, written by hand. It counts reads, to show that each walk is bounded.
class ForgedRuntime : public testing::Test, public Memory {
 protected:
  static constexpr uint64_t root = 0x1000, node = 0x2000, section = 0x3000, heap = 0x3100, nibbles = 0x3200;
  static constexpr uint64_t header = 0x3800, code = 0x4000, module = 0x6000, name = 0x7000, type = 0x7100;
  static constexpr uint64_t dictionaries = 0x7200, arguments = 0x7300, metadata = 0x8000;

  size_t read_some(uint64_t address, std::span<uint8_t> into) const override {
    ++reads;
    if (address < root || address >= bytes_.size()) return 0;
    const size_t count = std::min<size_t>(into.size(), bytes_.size() - address);
    std::memcpy(into.data(), &bytes_[address], count);
    return count;
  }
  void put_bytes(uint64_t address, Bytes bytes) { std::ranges::copy(bytes, &bytes_[address]); }
  template <typename T = uint64_t>
  void put(uint64_t address, std::initializer_list<std::type_identity_t<T>> values) {
    std::memcpy(&bytes_[address], values.begin(), values.size() * sizeof(T));
  }
  ManagedState state(int major = 10) const { return {{*this, RuntimeLayout::of_version(major)}, root, {}}; }

  // One method of 0x300 bytes at code + 0x28, the last 0x20 of them a funclet.
  void put_code_heap(std::initializer_list<uint32_t> nibble_map) {
    put(root, {section});
    put(section, {code, code + 0x1000, 0, 0, 0, 2, heap});
    put(heap + 0x18, {code + 0x1000, code, nibbles});
    put<uint32_t>(nibbles, nibble_map);
    put(code + 0x20, {header});
    put<uint32_t>(header + 0x18, {0x1234, 0, 2, 0x28, 0x308, 0, 0x308, 0x328, 0});
  }

  void put_generic_type(const std::string& type_name, uint16_t argument_count) {
    MetadataBuilder builder;
    builder.module("Made");
    builder.type("Made", type_name);
    const std::vector<uint8_t> blob = builder.build("#-");
    put<uint32_t>(metadata, {static_cast<uint32_t>(blob.size())});
    put_bytes(metadata + 4, blob);
    put_bytes(name, as_bytes("Made"));
    put(module + RuntimeLayout().module_name, {name});
    put(module + RuntimeLayout().module_emitted, {metadata});
    put(type, {uint64_t{24} << 32 | 0x10, 1 << 8, 0, module, 0, 0, dictionaries});
    put<uint16_t>(dictionaries - 4, {1, argument_count});
    put(dictionaries, {arguments});
    for (uint64_t i = 0; i < 100; ++i) put(arguments + 8 * i, {type});
  }

  mutable size_t reads = 0;

 private:
  std::vector<uint8_t> bytes_ = std::vector<uint8_t>(0x10000);
};

TEST_F(ForgedRuntime, NibbleMapsOfBothKindsLeadToTheMethodAndNoFurther) {
  for (const uint32_t inner_word : {0U, 0x20U | 11}) {
    put_code_heap({0x03000000, inner_word, inner_word});
    ManagedState runtime = state(6);
    const auto method_at = [&](uint64_t offset) {
      return runtime.code.body_at(code + offset).value().method;
    };
    EXPECT_THAT(
        (std::array{method_at(0x27), method_at(0x28), method_at(0x250), method_at(0x327), method_at(0x328)}),
        testing::ElementsAre(0, 0x1234, 0x1234, 0x1234, 0));
    EXPECT_FALSE(runtime.code.body_at(code + 0x307).value().funclet);
    EXPECT_TRUE(runtime.code.body_at(code + 0x308).value().funclet);
    EXPECT_THAT(runtime.code.starts(), testing::ElementsAre(code + 0x28));
  }
}

TEST_F(ForgedRuntime, AHugeCountOfFuncletsCostsFewReads) {
  put_code_heap({0x03000000});
  put<uint32_t>(header + 0x20, {UINT32_MAX});
  EXPECT_EQ(state(6).code.body_at(code + 0x30).value().method, 0U);
  EXPECT_LT(reads, 100U);
}

TEST_F(ForgedRuntime, ACyclicListOfRangesEnds) {
  put(root, {section});
  put(section, {code, code + 0x1000, 0, section});
  EXPECT_FALSE(state(6).code.body_at(0x10));
  EXPECT_LT(reads, 10U);
}

TEST_F(ForgedRuntime, ARangeMapThatPointsAtItselfEnds) {
  for (uint64_t i = 0; i < 256; ++i) put(root + 8 * i, {root});
  EXPECT_FALSE(state().code.body_at(code));
  EXPECT_LT(reads, 1000U);
  EXPECT_TRUE(state().code.starts().empty());
  EXPECT_LT(reads, 1'000'000U);
}

TEST_F(ForgedRuntime, ATypeThatIsItsOwnArgumentGetsAShortName) {
  put_generic_type("Loop", UINT16_MAX);
  ManagedState runtime = state();
  const std::string text = name_type(runtime, type).value().name;
  EXPECT_THAT(text, testing::StartsWith("Made.Loop<Made.Loop<"));
  EXPECT_LT(text.size(), 8192U);
  EXPECT_LT(reads, 10'000U);
}

TEST_F(ForgedRuntime, ALookupThatSpentAllSavedReadsLeavesTheNextItsOwn) {
  MeteredMemory metered(*this);
  while (!metered.read_bytes(root, 0x8000).empty()) EXPECT_FALSE(metered.take_refusal());
  EXPECT_TRUE(metered.take_refusal());
  reads = 0;
  metered.begin_lookup();
  while (metered.read<uint64_t>(root)) continue;
  EXPECT_EQ(reads, MeteredMemory::reads_per_lookup);
}

TEST_F(ForgedRuntime, AnArrayOfItselfEnds) {
  put(type, {uint64_t{24} << 32 | 0x800a0008, 0, 0, 0, 0, 0, type});
  ManagedState runtime = state();
  EXPECT_LT(name_type(runtime, type).value().name.size(), 8192U);
}

TEST_F(ForgedRuntime, AReusedModuleAddressGetsTheNewName) {
  ManagedState runtime = state();
  for (const std::string type_name : {"First", "Second"}) {
    put_generic_type(type_name, 0);
    EXPECT_EQ(name_type(runtime, type).value().name, "Made." + type_name);
  }
}

TEST_F(ForgedRuntime, TheSelfTestRefusesAnotherLayout) {
  put_generic_type("String", 0);
  put<uint32_t>(type, {0x80000002});
  put(root, {section, node});
  put(node, {type});
  std::string failure;
  EXPECT_EQ(ManagedState::open(*this, {.major = 10, .dac_table = root}, failure), nullptr);
  EXPECT_THAT(failure, testing::HasSubstr("System.String"));
}

TEST_F(ForgedRuntime, TheDescriptorOverridesWhatWeRemember) {
  const std::string json =
      R"({"types": {"Module": {"Base": [48, "pointer"]}, "MethodDescChunk": {"!": 32}, "Odd": 1},
      "globals": {"MethodDescTokenRemainderBitCount": ["0xb", "uint8"], "StubCodeBlockLast": ["x", "string"],
                  "Near": [[1], "pointer"], "Far": [[2], "pointer"]}})";
  put_bytes(root, as_bytes("DNCCDAC"));
  put(root + 8, {json.size() << 32, node, 2, section});
  put_bytes(node, as_bytes(json));
  put(section, {0, heap, code});
  const ContractDescriptor descriptor = ContractDescriptor::read(*this, root).value();
  EXPECT_EQ(descriptor.global("Near"), heap);
  EXPECT_FALSE(descriptor.global("Far"));
  RuntimeLayout layout;
  layout.adopt(descriptor);
  EXPECT_THAT(
      (std::array{layout.module_base, layout.chunk_size, layout.token_remainder_bits, layout.last_stub_kind}),
      testing::ElementsAre(48, 32, 11, 15));
}

}  // namespace
}  // namespace clrprobe
