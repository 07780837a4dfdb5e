#include "runtime/gc/live_slots.h"

#include <bit>

#include "arch/arch.h"
#include "base/bit_reader.h"

namespace clrprobe {
namespace {

constexpr uint32_t oldest_gc_info = 3;  // .NET 6 to 9.
constexpr uint32_t newest_gc_info = 5;  // .NET 11.
constexpr uint32_t max_gc_slots = 1 << 14;
constexpr uint32_t chunk_offset_bits = 6;

constexpr uint32_t has_cookie = 0x4;
constexpr uint32_t has_previous_stack_pointer = 0x8;
constexpr uint32_t has_generic_context = 0x30;
constexpr uint32_t has_frame_register = 0x40;
constexpr uint32_t is_editable = 0x100;
constexpr uint32_t is_called_by_native_code = 0x200;

uint64_t next_whole_byte(uint64_t bit) {
  return (bit + 7) / 8 * 8;
}

// Its parts are read in their order. A number comes in pieces, whose width the format fixes for each field.
class GcInfoReader {
 public:
  GcInfoReader(std::vector<uint8_t> info, uint32_t version) : in_(std::move(info)), version_(version) {}

  std::optional<std::vector<GcSlot>> live_at(uint64_t code_size, uint64_t offset) {
    const bool is_fat = in_.bits(1);
    if ((is_fat ? read_fat_header() : read_slim_header()) * arch::instruction_alignment != code_size)
      return std::nullopt;
    safe_points_ = number(arch::gc_info_widths.safe_point_count);
    const uint64_t ranges = is_fat ? number(1) : 0;
    // Up to .NET 9 offsets are in bytes, and that of a call is its last.
    const uint64_t unit = version_ < 4 ? 1 : arch::instruction_alignment;
    const uint64_t place = version_ < 4 ? offset - 1 : offset / unit;
    find_safe_point(place, code_size / unit);
    find_range(place, ranges, code_size / unit);
    // Unoptimised code need not list the calls at which nothing tracked is live.
    if (!safe_point_ && ranges > 0 && !in_ranges_) return std::nullopt;

    const std::vector<bool> is_live = read_liveness(read_slots());
    std::vector<GcSlot> live;
    for (size_t i = 0; i < slots_.size(); ++i) {
      if (i >= is_live.size() || is_live[i]) live.push_back(slots_[i]);
    }
    return in_.ok() ? std::optional(live) : std::nullopt;
  }

 private:
  uint64_t number(uint32_t width) { return number_and_width(width).first; }

  int64_t signed_number(uint32_t width) {
    const auto [value, bits] = number_and_width(width);
    return static_cast<int64_t>(value << (64 - bits)) >> (64 - bits);
  }

  std::pair<uint64_t, uint32_t> number_and_width(uint32_t width) {
    uint64_t value = 0;
    uint32_t bits = 0;
    for (bool has_more = true; has_more; bits += width) {
      if (bits > 32) in_.fail();
      value |= uint64_t{in_.bits(width)} << bits;
      has_more = in_.bits(1);
    }
    return {value, bits};
  }

  // These two give the code's length.
  uint64_t read_slim_header() {
    in_.bits(version_ < 4 ? 3 : 1);
    return number(8);
  }

  uint64_t read_fat_header() {
    const uint32_t flags = in_.bits(10);
    if (version_ < 4) in_.bits(4);
    const uint64_t length = number(8);
    if (flags & (has_cookie | has_generic_context)) number(5);
    if (flags & has_cookie) number(3);
    if (flags & has_cookie) number(6);
    if (flags & has_previous_stack_pointer && version_ < 4) number(6);
    if (flags & has_generic_context) number(6);
    // 0 is the usual frame pointer.
    if (flags & has_frame_register && number(arch::gc_info_widths.frame_register) != 0) in_.fail();
    // Only code for debuggers has this, in a form that depends on the processor.
    if (flags & is_editable) in_.fail();
    if (flags & is_called_by_native_code) number(6);
    number(3);  // The room for arguments.
    return length;
  }

  void find_safe_point(uint64_t place, uint64_t code_length) {
    for (uint64_t i = 0, least = 0; i < safe_points_ && in_.ok(); ++i) {
      const uint64_t point = in_.bits(std::bit_width(code_length - 1));
      if (point < least || point > code_length) in_.fail();
      if (point == place) safe_point_ = i;
      least = point + 1;
    }
  }

  // Where a method can be stopped at every instruction, places are counted within those ranges alone.
  void find_range(uint64_t place, uint64_t ranges, uint64_t code_length) {
    for (uint64_t end = 0; ranges > 0 && in_.ok(); --ranges) {
      const uint64_t start = end + number(6);
      end = start + number(6) + 1;
      if (end > code_length) in_.fail();
      if (place >= start && place < end) in_ranges_ = length_of_ranges_ + place - start;
      length_of_ranges_ += end - start;
    }
  }

  // Gives the number of those whose lives are tracked. The others come last, and are always live.
  size_t read_slots() {
    const uint64_t registers = in_.bits(1) ? number(arch::gc_info_widths.register_count) : 0;
    const bool has_stack_slots = in_.bits(1);
    const uint64_t tracked = has_stack_slots ? number(2) : 0;
    const uint64_t untracked = has_stack_slots ? number(1) : 0;
    if (registers + tracked + untracked > max_gc_slots) in_.fail();
    if (!in_.ok()) return 0;
    read_run_of_slots(registers, true);
    read_run_of_slots(tracked, false);
    read_run_of_slots(untracked, false);
    return registers + tracked;
  }

  // After a slot that is neither pinned nor interior, the next is given by its distance.
  void read_run_of_slots(uint64_t count, bool are_registers) {
    int64_t place = 0;
    for (bool is_relative = false; count > 0; --count) {
      const auto base = are_registers ? GcSlot::Base::Register : static_cast<GcSlot::Base>(in_.bits(2));
      if (is_relative) {
        place += static_cast<int64_t>(are_registers ? number(2) + 1 : number(4));
      } else {
        place = are_registers ? static_cast<int64_t>(number(3)) : signed_number(6);
        is_relative = in_.bits(2) == 0;
      }
      slots_.push_back({base, are_registers ? place : 8 * place});
    }
  }

  std::vector<bool> read_liveness(size_t count) {
    if (count == 0) return {};
    const uint64_t pointer_width = safe_points_ > 0 && in_.bits(1) ? number(3) + 1 : 0;
    if (!safe_point_) {
      in_.move_to(in_.position() + safe_points_ * count);
      return in_ranges_ ? read_chunk(count, *in_ranges_) : std::vector<bool>(count);
    }
    const uint64_t table = in_.position();
    in_.move_to(table + *safe_point_ * (pointer_width > 0 ? pointer_width : count));
    if (pointer_width == 0) return read_plain_set(count);
    in_.move_to(next_whole_byte(table + safe_points_ * pointer_width) + in_.bits(pointer_width));
    return read_set(count);
  }

  std::vector<bool> read_plain_set(size_t count) {
    std::vector<bool> set;
    while (set.size() < count) set.push_back(in_.bits(1));
    return set;
  }

  // Either a bit for each, or the lengths of runs of those that are out and in by turns.
  std::vector<bool> read_set(size_t count) {
    if (!in_.bits(1)) return read_plain_set(count);
    const bool has_short_gaps = in_.bits(1);
    std::vector<bool> set;
    for (size_t run = 0; set.size() < count && in_.ok(); ++run) {
      const bool is_in = run % 2 == 1;
      const uint64_t length = number(is_in == has_short_gaps ? 4 : 2) + (run > 0 ? 1 : 0);
      if (length > count - set.size()) in_.fail();
      if (in_.ok()) set.insert(set.end(), length, is_in);
    }
    return set;
  }

  // A chunk has the slots that are live somewhere in it, the state of each at its end, and where those
  // change. One without changes is left out.
  std::vector<bool> read_chunk(size_t count, uint64_t place) {
    const uint64_t pointer_width = number(3);
    const uint64_t table = in_.position();
    const uint64_t own = place >> chunk_offset_bits;
    uint64_t chunk = own + 1;
    uint64_t pointer = 0;
    while (pointer == 0 && chunk > 0 && pointer_width > 0 && in_.ok()) {
      in_.move_to(table + --chunk * pointer_width);
      pointer = in_.bits(pointer_width);
    }
    if (pointer == 0) return std::vector<bool>(count);
    const uint64_t chunks = ((length_of_ranges_ - 1) >> chunk_offset_bits) + 1;
    in_.move_to(next_whole_byte(table + chunks * pointer_width) + pointer - 1);
    const std::vector<bool> is_listed = read_set(count);
    std::vector<bool> is_live(is_listed.size());
    for (size_t i = 0; i < is_listed.size(); ++i) is_live[i] = is_listed[i] && in_.bits(1);
    for (size_t i = 0; i < is_listed.size() && chunk == own; ++i) {
      while (is_listed[i] && in_.bits(1)) {
        if ((own << chunk_offset_bits) + in_.bits(chunk_offset_bits) > place) is_live[i].flip();
      }
    }
    return is_live;
  }

  BitReader in_;
  uint32_t version_;
  uint64_t safe_points_ = 0;
  std::optional<uint64_t> safe_point_;
  uint64_t length_of_ranges_ = 0;
  std::optional<uint64_t> in_ranges_;
  std::vector<GcSlot> slots_;
};

}  // namespace

std::optional<std::vector<GcSlot>> live_slots(std::vector<uint8_t> gc_info, uint32_t version,
                                              uint64_t code_size, uint64_t offset) {
  if (version < oldest_gc_info || version > newest_gc_info || offset == 0 || offset > code_size)
    return std::nullopt;
  return GcInfoReader(std::move(gc_info), version).live_at(code_size, offset);
}

}  // namespace clrprobe
