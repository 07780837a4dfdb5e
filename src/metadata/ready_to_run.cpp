#include "metadata/ready_to_run.h"

#include <bit>

namespace clrprobe {
namespace {

struct NativeNumber {
  uint32_t value;
  uint64_t end;
};

// k trailing one bits in the first byte announce k more bytes (vm/nativeformatreader.h).
std::optional<NativeNumber> read_native_number(const Region& region, uint64_t offset) {
  const std::vector<uint8_t> bytes = region.bytes(offset, 5);
  if (bytes.empty()) return std::nullopt;
  const size_t size = std::countr_one(bytes[0]) + 1;
  if (size > bytes.size()) return std::nullopt;
  uint64_t raw = 0;
  for (size_t i = 0; i < size; ++i) raw |= uint64_t{bytes[i]} << (8 * i);
  return NativeNumber{static_cast<uint32_t>(raw >> (size == 5 ? 8 : size)), offset + size};
}

}  // namespace

std::optional<uint64_t> native_array_element(const Region& array, uint32_t index) {
  constexpr uint32_t block_size = 16;
  const auto header = read_native_number(array, 0);
  if (!header || index >= header->value >> 2) return std::nullopt;
  const uint64_t width = std::min(1U << (header->value & 3), 4U);
  std::vector<uint8_t> block = array.bytes(header->end + width * (index / block_size), width);
  if (block.size() != width) return std::nullopt;
  block.resize(sizeof(uint32_t));
  uint64_t offset = header->end + load<uint32_t>(block, 0).value_or(0);

  // A block is a binary tree over the low bits of the index.
  for (uint32_t bit = block_size / 2; bit > 0; bit /= 2) {
    const auto node = read_native_number(array, offset);
    if (!node) return std::nullopt;
    if ((node->value & 3) == 0) {
      return node->value >> 2 == index % block_size ? std::optional(node->end) : std::nullopt;
    }
    if ((node->value & (index & bit ? 2 : 1)) == 0) return std::nullopt;
    offset = index & bit ? offset + (node->value >> 2) : node->end;
  }
  return offset;
}

std::optional<ReadyToRunImage> ReadyToRunImage::open(const PeImage& image) {
  constexpr uint32_t signature = 0x00525452;  // "RTR"
  constexpr uint32_t max_sections = 256;
  struct Section {
    uint32_t type, rva, size;
  };
  const Region header = image.ready_to_run_header();
  if (header.read<uint32_t>(0) != signature) return std::nullopt;
  const uint32_t count = std::min(header.read<uint32_t>(12).value_or(0), max_sections);
  const std::vector<uint8_t> table = header.bytes(16, count * sizeof(Section));
  ReadyToRunImage result;
  for (ByteReader reader(table); reader.remaining() >= sizeof(Section);) {
    const auto section = reader.read<Section>();
    const Region rest = image.at(section.rva);
    if (section.type == 102) result.runtime_functions = rest.part(0, section.size);
    if (section.type == 105) result.debug_info = rest.part(0, section.size);
    if (section.type == 120) result.hot_cold_map = rest.part(0, section.size);
  }
  return result;
}

Region ReadyToRunImage::debug_info_of(uint32_t function_index) const {
  const auto element = native_array_element(debug_info, function_index);
  const auto look_back = element ? read_native_number(debug_info, *element) : std::nullopt;
  if (!look_back) return {};
  // Methods with equal information share the first copy.
  return debug_info.from(look_back->value == 0 ? look_back->end : *element - look_back->value);
}

std::optional<uint32_t> ReadyToRunImage::hot_function_of(uint32_t function_index) const {
  struct Pair {
    uint32_t cold, hot;
  };
  // Cold parts follow all hot ones, and a cold funclet has no pair of its own.
  std::optional<uint32_t> hot;
  for (uint64_t low = 0, high = hot_cold_map.size() / sizeof(Pair); low < high;) {
    const uint64_t middle = (low + high) / 2;
    const auto pair = hot_cold_map.read<Pair>(middle * sizeof(Pair));
    if (pair && pair->cold <= function_index) {
      hot = pair->hot;
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return hot;
}

}  // namespace clrprobe
