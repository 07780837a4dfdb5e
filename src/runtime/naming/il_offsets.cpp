#include "runtime/naming/il_offsets.h"

#include <array>
#include <vector>

#include "base/bit_reader.h"

namespace clrprobe {
namespace {

class BoundsBits : public BitReader {
 public:
  using BitReader::BitReader;

  // Three bits per nibble, the highest first; the fourth says that more follow.
  uint32_t number() {
    uint32_t value = 0;
    for (uint32_t nibble = 8; nibble & 8;) {
      nibble = bits(4);
      value = value << 3 | (nibble & 7);
    }
    return value;
  }
  uint64_t align_to_byte() {
    bits(-position() % 8);
    return position() / 8;
  }
};

// JIT code may have records for on-stack replacement and for inlining before the table.
Region skip_extra_records(const RuntimeLayout& layout, Region info) {
  constexpr uint8_t has_patchpoints = 1;
  constexpr uint8_t has_rich_info = 2;
  const uint8_t flags = info.read<uint8_t>(0).value_or(0);
  info = info.from(1);
  if (flags & has_patchpoints) {
    const uint64_t locals = info.read<uint32_t>(layout.patchpoint_local_count).value_or(0);
    info = info.from(layout.patchpoint_size + 4 * locals);
  }
  if (flags & has_rich_info) info = info.from(uint64_t{4} + info.read<uint32_t>(0).value_or(0));
  return info;
}

constexpr uint32_t max_bounds_bytes = 256 << 10;

// From 11 the header gives the sizes of the bounds and of the variables, or a zero and then those of six
// chunks. The third is for the original IL, if a profiler rewrote it.
std::vector<uint8_t> read_chunk_of_bounds(const Region& info) {
  BoundsBits header(info.bytes(0, 48));
  std::array<uint32_t, 6> sizes{header.number()};
  if (sizes[0] == 0) {
    for (uint32_t& size : sizes) size = header.number();
  } else {
    sizes[1] = header.number();
  }
  const uint32_t size = sizes[2] != 0 ? sizes[2] : sizes[0];
  if (!header.ok() || size > max_bounds_bytes) return {};
  return info.bytes(header.align_to_byte() + (sizes[2] != 0 ? uint64_t{sizes[0]} + sizes[1] : 0), size);
}

std::vector<uint8_t> read_bounds(const Region& info) {
  // Announces two tables: for IL that a profiler rewrote, then for the original.
  constexpr uint32_t two_tables = UINT32_MAX;
  BoundsBits header(info.bytes(0, 32));
  uint64_t skipped = 0;
  uint32_t size = header.number();
  if (size == two_tables) {
    skipped = header.number();
    size = header.number();
  }
  header.number();  // The size of the variables' table.
  if (!header.ok() || size > max_bounds_bytes) return {};
  return info.bytes(header.align_to_byte() + skipped, size);
}

// IL offsets are stored plus 3, after these three.
enum : uint32_t { Epilogue, Prologue, Unmapped, FirstOffset };

struct Boundary {
  uint64_t address = 0;
  uint32_t stored = 0;
  bool begins_statement = false;
};

// Up to the first that lies past `last_address`. None if the table is damaged.
std::vector<Boundary> read_boundaries(const RuntimeLayout& layout, const CodeBody& body,
                                      uint64_t last_address) {
  constexpr uint32_t stack_is_empty = 2;
  if (layout.bounds == RuntimeLayout::Bounds::Unknown) return {};
  const bool has_extras = layout.debug_info_has_flags && !body.precompiled;
  const bool in_chunks = layout.bounds == RuntimeLayout::Bounds::Chunks;
  BoundsBits table(
      in_chunks ? read_chunk_of_bounds(body.debug_info)
                : read_bounds(has_extras ? skip_extra_records(layout, body.debug_info) : body.debug_info));
  const bool packed = layout.bounds != RuntimeLayout::Bounds::Nibbles;
  uint32_t count = table.number();
  const uint32_t delta_bits = packed ? table.number() + 1 : 0;
  const uint32_t offset_bits = packed ? table.number() + 1 : 0;
  if (delta_bits > 32 || offset_bits > 32) return {};
  if (packed) table.align_to_byte();

  std::vector<Boundary> boundaries;
  for (uint64_t address = body.start; count > 0 && table.ok(); --count) {
    uint32_t reasons = packed ? table.bits(in_chunks ? 3 : 2) : 0;
    address += packed ? table.bits(delta_bits) : table.number();
    const uint32_t stored = packed ? table.bits(offset_bits) : table.number();
    if (!packed) reasons = table.number();
    if (address > last_address) break;
    boundaries.push_back({address, stored, (reasons & stack_is_empty) != 0});
  }
  if (!table.ok()) boundaries.clear();
  return boundaries;
}

}  // namespace

std::optional<uint32_t> il_offset_at(const RuntimeLayout& layout, const CodeBody& body, uint64_t address) {
  std::optional<uint32_t> found;
  uint64_t previous = body.start;
  for (const Boundary& boundary : read_boundaries(layout, body, address)) {
    // An epilogue stays with the statement before it. A funclet's prologue belongs to none.
    if (boundary.stored >= FirstOffset) found = boundary.stored - FirstOffset;
    if (boundary.stored == Prologue && boundary.address == body.start) found = 0;
    if (boundary.address > previous && (boundary.stored == Prologue || boundary.stored == Unmapped))
      found.reset();
    previous = boundary.address;
  }
  return found;
}

IlSpan il_statement_at(const RuntimeLayout& layout, const CodeBody& body, uint64_t address) {
  IlSpan span;
  const auto found = il_offset_at(layout, body, address);
  if (!found) return span;
  for (const Boundary& boundary : read_boundaries(layout, body, UINT64_MAX)) {
    if (!boundary.begins_statement || boundary.stored < FirstOffset) continue;
    const uint32_t offset = boundary.stored - FirstOffset;
    if (offset <= *found) span.begin = std::max(span.begin, offset);
    if (offset > *found) span.end = std::min(span.end, offset);
  }
  return span;
}

}  // namespace clrprobe
