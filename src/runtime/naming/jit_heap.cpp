#include "runtime/naming/jit_heap.h"

#include <algorithm>

namespace clrprobe {
namespace {

constexpr uint64_t code_bytes_per_word = 256;
constexpr uint64_t code_bytes_per_nibble = 32;
constexpr int nibbles_per_word = 8;

// From .NET 10 on, a word that lies wholly inside a block holds the block's start instead of nibbles.
bool is_direct_word(uint32_t word) {
  return (word & 15) > 8;
}

std::optional<uint64_t> start_in_nibble(uint64_t word_index, uint32_t word, int nibble_index) {
  const uint32_t nibble = (word >> (28 - 4 * nibble_index)) & 15;
  if (nibble == 0) return std::nullopt;
  return word_index * code_bytes_per_word + nibble_index * code_bytes_per_nibble + (nibble - 1) * 4;
}

std::optional<uint64_t> last_start_in_word(uint64_t word_index, uint32_t word, uint64_t at_most) {
  if (is_direct_word(word)) return (word & ~15U) + ((word & 15) - 9) * 4;
  for (int nibble = nibbles_per_word - 1; word != 0 && nibble >= 0; --nibble) {
    const auto start = start_in_nibble(word_index, word, nibble);
    if (start && *start <= at_most) return start;
  }
  return std::nullopt;
}

}  // namespace

StubKind stub_kind_of(uint64_t code_block_kind) {
  switch (code_block_kind) {
    case 1:
      return StubKind::Jump;
    case 2:
    case 4:
    case 5:
      return StubKind::Precode;
    case 6:
    case 7:
    case 8:
    case 9:
      return StubKind::VirtualDispatch;
    case 10:
      return StubKind::CallCounting;
    default:
      return StubKind::Other;
  }
}

JitHeap::JitHeap(const RuntimeMemory& runtime, const CodeRange& range)
    : runtime_(runtime),
      range_(range),
      map_base_(runtime.pointer(range.owner, runtime.layout.heap_map_base)),
      nibble_map_(runtime.pointer(range.owner, runtime.layout.heap_nibble_map)),
      used_end_(std::min(range.end, runtime.pointer(range.owner, runtime.layout.heap_end))) {}

std::optional<uint64_t> JitHeap::block_start(uint64_t address) const {
  constexpr uint64_t words_per_read = 128;
  constexpr uint64_t max_method_bytes = 16 << 20;
  if (nibble_map_ == 0 || address < map_base_ || address >= used_end_) return std::nullopt;
  const uint64_t offset = address - map_base_;
  const uint64_t lowest = (offset - std::min(offset, max_method_bytes)) / code_bytes_per_word;
  for (uint64_t end = offset / code_bytes_per_word + 1; end > lowest;) {
    const uint64_t first = end - std::min(end, words_per_read);
    const auto words = runtime_.array<uint32_t>(nibble_map_ + 4 * first, end - first);
    if (words.size() != end - first) break;
    for (; end > first; --end) {
      if (const auto start = last_start_in_word(end - 1, words[end - 1 - first], offset)) {
        return map_base_ + *start;
      }
    }
  }
  return std::nullopt;
}

std::optional<CodeBody> JitHeap::body_at(uint64_t address) const {
  const RuntimeLayout& layout = runtime_.layout;
  const auto start = block_start(address);
  if (!start) return std::nullopt;
  CodeBody body{.collectible = range_.collectible};
  const uint64_t header = runtime_.pointer(*start - 8);
  if (header <= layout.last_stub_kind) {
    body.stub = stub_kind_of(header);
    return body;
  }
  const uint64_t count = runtime_.field<uint32_t>(header, layout.header_function_count);
  RuntimeFunctions functions{
      Region(runtime_.memory, header + layout.header_functions, count * sizeof(RuntimeFunctionEntry)),
      runtime_.memory};
  body.base = functions.base = *start - functions.entry(0).begin;
  // Freed code leaves no mark, so an address in it leads to the method before, which does not cover it.
  const auto index = functions.find(address - body.base);
  if (!index) return std::nullopt;
  body.method = runtime_.pointer(header, layout.header_method);
  body.start = *start;
  body.header = header;
  body.size = std::min(body.base + functions.at(count - 1).end, used_end_) - *start;
  body.function = functions.at(*index);
  body.funclet = *index != 0;
  if (const uint64_t debug_info = runtime_.pointer(header, layout.header_debug_info)) {
    body.debug_info = Region(runtime_.memory, debug_info, UINT32_MAX);
  }
  return body;
}

std::vector<uint64_t> JitHeap::block_starts(size_t max_count) const {
  constexpr uint64_t max_heap_bytes = 256 << 20;
  std::vector<uint64_t> starts;
  if (used_end_ <= map_base_ || max_count == 0) return starts;
  const uint64_t used_bytes = std::min(used_end_ - map_base_, max_heap_bytes);
  const auto words = runtime_.array<uint32_t>(nibble_map_, (used_bytes - 1) / code_bytes_per_word + 1);
  for (size_t index = 0; index < words.size() && starts.size() < max_count; ++index) {
    if (words[index] == 0 || is_direct_word(words[index])) continue;
    for (int nibble = 0; nibble < nibbles_per_word; ++nibble) {
      if (const auto start = start_in_nibble(index, words[index], nibble))
        starts.push_back(map_base_ + *start);
    }
  }
  return starts;
}

}  // namespace clrprobe
