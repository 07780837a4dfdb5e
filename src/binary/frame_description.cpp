#include "binary/frame_description.h"

#include <dwarf.h>

#include <string>
#include <vector>

#include "arch/unwinding.h"

namespace clrprobe {
namespace {

// Signed numbers are kept in unsigned ones, so that forged values wrap instead of overflowing.
uint64_t read_leb128(ByteReader& reader, bool is_signed = false) {
  uint64_t value = 0;
  for (unsigned shift = 0; shift < 64; shift += 7) {
    const auto byte = reader.read<uint8_t>();
    value |= uint64_t{byte & 0x7fU} << shift;
    if (byte & 0x80) continue;
    return is_signed && (byte & 0x40) && shift < 57 ? value | UINT64_MAX << (shift + 7) : value;
  }
  reader.fail();
  return 0;
}

// What follows the length of a CIE or an FDE.
ByteReader frame_record_at(Bytes eh_frame, uint64_t offset) {
  constexpr uint32_t max_record_bytes = 256 << 10;
  const uint32_t size = load<uint32_t>(eh_frame, offset).value_or(0);
  return ByteReader(slice(eh_frame, offset + 4, size <= max_record_bytes ? size : 0).value_or(Bytes()));
}

struct SavedRegister {
  bool undefined = false;
  uint64_t cfa_offset = 0;  // 0: not saved on the stack.
};

struct FrameState {
  uint64_t cfa_register = 0;
  uint64_t cfa_offset = 0;
  Bytes cfa_expression;
  SavedRegister frame_pointer;
  SavedRegister return_address;
};

class FrameProgram {
 public:
  FrameProgram(uint64_t code_factor, uint64_t data_factor)
      : code_factor_(code_factor), data_factor_(data_factor) {}

  // The state at that distance from the function's start.
  std::optional<FrameState> run(ByteReader common, ByteReader own, uint64_t distance) {
    while (common.remaining() > 0) step(common);
    initial_ = state_;
    while (own.remaining() > 0 && distance_ <= distance) step(own);
    return common.ok() && own.ok() ? std::optional(state_) : std::nullopt;
  }

 private:
  void step(ByteReader& reader) {
    const auto byte = reader.read<uint8_t>();
    const uint8_t operand = byte & 0x3f;
    const uint8_t operation = byte < DW_CFA_advance_loc ? byte : byte - operand;
    switch (operation) {
      case DW_CFA_nop:
      case DW_CFA_AARCH64_negate_ra_state:  // Signatures are taken off all return addresses alike.
        return;
      case DW_CFA_advance_loc:
        return advance(operand);
      case DW_CFA_advance_loc1:
        return advance(reader.read<uint8_t>());
      case DW_CFA_advance_loc2:
        return advance(reader.read<uint16_t>());
      case DW_CFA_advance_loc4:
        return advance(reader.read<uint32_t>());
      case DW_CFA_offset:
        return save(operand, {.cfa_offset = read_leb128(reader) * data_factor_});
      case DW_CFA_restore:
        return restore(operand);
      case DW_CFA_def_cfa_expression:
        state_.cfa_expression = reader.take(read_leb128(reader));
        return;
      case DW_CFA_def_cfa_offset_sf:
        state_.cfa_offset = read_leb128(reader, true) * data_factor_;
        return;
      case DW_CFA_remember_state:
        if (remembered_.size() == max_remembered) return reader.fail();
        return remembered_.push_back(state_);
      case DW_CFA_restore_state:
        if (remembered_.empty()) return reader.fail();
        state_ = remembered_.back();
        return remembered_.pop_back();
      default:
        return step_with_number(operation, read_leb128(reader), reader);
    }
  }

  void step_with_number(uint8_t operation, uint64_t number, ByteReader& reader) {
    switch (operation) {
      case DW_CFA_GNU_args_size:
        return;
      case DW_CFA_def_cfa:
        return define_cfa(number, read_leb128(reader));
      case DW_CFA_def_cfa_sf:
        return define_cfa(number, read_leb128(reader, true) * data_factor_);
      case DW_CFA_def_cfa_register:
        return define_cfa(number, state_.cfa_offset);
      case DW_CFA_def_cfa_offset:
        state_.cfa_offset = number;
        return;
      case DW_CFA_offset_extended:
      case DW_CFA_offset_extended_sf:
        return save(number, {.cfa_offset =
                                 read_leb128(reader, operation == DW_CFA_offset_extended_sf) * data_factor_});
      case DW_CFA_restore_extended:
        return restore(number);
      case DW_CFA_undefined:
      case DW_CFA_same_value:
        return save(number, {.undefined = operation == DW_CFA_undefined});
      case DW_CFA_register:
      case DW_CFA_val_offset:
      case DW_CFA_val_offset_sf:
        read_leb128(reader);
        return save(number, {});
      case DW_CFA_expression:
      case DW_CFA_val_expression:
        reader.take(read_leb128(reader));
        return save(number, {});
      default:
        return reader.fail();
    }
  }

  void advance(uint64_t steps) { distance_ += steps * code_factor_; }
  void define_cfa(uint64_t dwarf_register, uint64_t offset) {
    state_.cfa_register = dwarf_register;
    state_.cfa_offset = offset;
    state_.cfa_expression = {};
  }
  void save(uint64_t dwarf_register, SavedRegister place) {
    if (dwarf_register == arch::dwarf_frame_pointer) state_.frame_pointer = place;
    if (dwarf_register == arch::dwarf_return_address) state_.return_address = place;
  }
  void restore(uint64_t dwarf_register) {
    save(dwarf_register,
         dwarf_register == arch::dwarf_frame_pointer ? initial_.frame_pointer : initial_.return_address);
  }

  static constexpr size_t max_remembered = 64;

  uint64_t code_factor_;
  uint64_t data_factor_;
  uint64_t distance_ = 0;
  FrameState state_;
  FrameState initial_;
  std::vector<FrameState> remembered_;
};

std::optional<UnwindRule> rule_in_state(const FrameState& state, uint64_t address) {
  if (state.return_address.undefined) return UnwindRule{.kind = UnwindRule::Kind::Root};
  const bool is_from_frame_pointer = state.cfa_register == arch::dwarf_frame_pointer;
  if (state.cfa_expression.empty() && !is_from_frame_pointer &&
      state.cfa_register != arch::dwarf_stack_pointer)
    return std::nullopt;
  return rule_of_description(
      {is_from_frame_pointer ? UnwindRule::Kind::FromFramePointer : UnwindRule::Kind::FromStackPointer,
       static_cast<int32_t>(state.cfa_offset), static_cast<int32_t>(0 - state.frame_pointer.cfa_offset),
       static_cast<int32_t>(0 - state.return_address.cfa_offset)},
      state.cfa_expression, address);
}

}  // namespace

std::optional<UnwindRule> described_rule_at(Bytes eh_frame, uint64_t description, uint64_t function_start,
                                            uint64_t address) {
  ByteReader own = frame_record_at(eh_frame, description);
  ByteReader common = frame_record_at(eh_frame, description + 4 - own.read<uint32_t>());
  own.take(8);  // The function's start and size.
  if (common.read<uint32_t>() != 0) return std::nullopt;
  common.take(1);  // The version.
  std::string augmentation;
  while (const auto letter = common.read<char>()) augmentation += letter;
  if (augmentation.find('S') != std::string::npos) return UnwindRule{.kind = UnwindRule::Kind::SignalFrame};
  const uint64_t code_factor = read_leb128(common);
  const uint64_t data_factor = read_leb128(common, true);
  if (read_leb128(common) != arch::dwarf_return_address) return std::nullopt;
  if (augmentation.starts_with('z')) {
    common.take(read_leb128(common));
    own.take(read_leb128(own));
  }
  const auto state = FrameProgram(code_factor, data_factor).run(common, own, address - function_start);
  return state ? rule_in_state(*state, address) : std::nullopt;
}

}  // namespace clrprobe
