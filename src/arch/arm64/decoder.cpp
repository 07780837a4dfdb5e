// The encodings are those of the Arm Architecture Reference Manual, chapter C4.
#include "arch/arm64/decoder.h"

#include <bit>

namespace clrprobe::arm64 {
namespace {

constexpr uint32_t zero_or_stack = 31;

Operand immediate(int64_t value, uint8_t size = 8) {
  return {.kind = Operand::Kind::Immediate, .size = size, .value = value};
}

Operand register_or_stack(uint32_t number, uint8_t size) {
  return {.kind = Operand::Kind::Register, .base = static_cast<Register>(number), .size = size};
}

Operand register_or_zero(uint32_t number, uint8_t size) {
  return number == zero_or_stack ? immediate(0, size) : register_or_stack(number, size);
}

Operand memory_at(Register base, int64_t offset, uint8_t size) {
  return {.kind = Operand::Kind::Memory, .base = base, .size = size, .value = offset};
}

// A run of ones, rotated, in each element of 2 to 64 bits.
uint64_t bitmask_immediate(uint32_t word) {
  const uint32_t ones_field = bits_of(word, 10, 6);
  const uint32_t element = std::bit_floor(bits_of(word, 22, 1) << 6 | (~ones_field & 63) | 1);
  const uint64_t ones = UINT64_MAX >> (63 - (ones_field & (element - 1)));
  uint64_t mask = 0;
  for (uint32_t at = 0; at < 64; at += element) mask |= ones << at;
  return std::rotr(mask, static_cast<int>(bits_of(word, 16, 6)));
}

Condition condition_numbered(uint32_t number) {
  using enum Condition;
  constexpr std::array conditions{Equal, NotEqual, NotBelow, Below, Other, Other, Other, Other,
                                  Above, Other,    NotBelow, Below, Above, Other, Other, Other};
  return conditions.at(number);
}

class Decoder {
 public:
  Decoder(uint32_t word, uint64_t address) : word_(word), address_(address) {}

  Steps decode() {
    if (is(0x1c000000, 0x10000000)) with_immediate();
    if (is(0x1c000000, 0x14000000)) branch_or_system();
    if (is(0x0a000000, 0x08000000)) load_or_store();
    if (is(0x0e000000, 0x0a000000)) with_registers();
    if (is(0x0e000000, 0x0e000000)) with_vectors();
    if (steps_.count == 0) add(is(0xffff0000, 0) ? Operation::Trap : Operation::Other);
    return steps_;
  }

 private:
  bool is(uint32_t mask, uint32_t value) const { return (word_ & mask) == value; }
  uint32_t field(int lowest, int count) const { return bits_of(word_, lowest, count); }
  uint8_t width() const { return field(31, 1) ? 8 : 4; }
  Operand destination() const { return register_or_zero(field(0, 5), width()); }
  Operand first_source() const { return register_or_zero(field(5, 5), width()); }
  Operand second_source() const { return register_or_zero(field(16, 5), width()); }
  Operand sized(uint64_t value) const {
    return immediate(static_cast<int64_t>(width() == 8 ? value : value & UINT32_MAX), width());
  }
  int64_t relative(int64_t bytes) const { return static_cast<int64_t>(address_ + bytes); }
  Register base() const { return static_cast<Register>(field(5, 5)); }

  Instruction& add(Operation operation, Operand first = {}, Operand second = {}) {
    return steps_.all.at(steps_.count++) = {
               .address = address_, .length = 4, .operation = operation, .operands = {first, second}};
  }
  Instruction& add_principal(Operation operation, Operand first = {}, Operand second = {}) {
    steps_.principal = steps_.count;
    return add(operation, first, second);
  }
  void assign(Operation operation, Operand to, Operand from = {}) {
    if (to.kind == Operand::Kind::Immediate) return;
    Instruction& step = add(operation, to, from);
    if (to.kind == Operand::Kind::Register && to.base != Register::None)
      step.written_registers = uint64_t{1} << static_cast<int>(to.base);
  }

  // And, or, exclusive or, and the first again with flags.
  void logic(Operand to, Operand left, Operand right) {
    constexpr std::array operations{Operation::And, Operation::Or, Operation::ExclusiveOr, Operation::And};
    const Operation operation = operations.at(field(29, 2));
    if (to.kind == Operand::Kind::Immediate) {
      add(field(29, 2) == 3 ? Operation::Test : Operation::Other, left, right);
    } else if (operation == Operation::Or && left.is_immediate(0)) {
      assign(Operation::Move, to, right);
    } else {
      if (right.is_register(to.base)) std::swap(left, right);
      if (!left.is_register(to.base)) assign(Operation::Move, to, left);
      steps_.principal = steps_.count;
      assign(operation, to, right);
    }
  }

  void add_or_subtract_immediate() {
    const bool subtracts = field(30, 1);
    const bool sets_flags = field(29, 1);
    const int64_t amount = int64_t{field(10, 12)} << 12 * field(22, 1);
    const Operand to = sets_flags ? destination() : register_or_stack(field(0, 5), width());
    if (subtracts && sets_flags)
      add(Operation::Compare, register_or_stack(field(5, 5), width()), immediate(amount));
    assign(Operation::LoadAddress, to, memory_at(base(), subtracts ? -amount : amount, width()));
  }

  void with_immediate() {
    const uint64_t wide = uint64_t{field(5, 16)} << 16 * field(21, 2);
    const int64_t distance = signed_bits_of(word_, 5, 19) * 4 + field(29, 2);
    if (is_adrp(word_))
      return assign(Operation::Move, destination(), immediate(relative(distance * 4096) & ~int64_t{4095}));
    if (is(0x1f000000, 0x10000000))
      return assign(Operation::LoadAddress, register_or_zero(field(0, 5), 8),
                    memory_at(Register::None, relative(distance), 8));
    if (is(0x1f800000, 0x11000000)) return add_or_subtract_immediate();
    if (is(0x1f800000, 0x12000000))
      return logic(field(29, 2) == 3 ? destination() : register_or_stack(field(0, 5), width()),
                   first_source(), sized(bitmask_immediate(word_)));
    if (is(0x7f800000, 0x52800000)) return assign(Operation::Move, destination(), sized(wide));
    if (is(0x7f800000, 0x12800000)) return assign(Operation::Move, destination(), sized(~wide));
    // sxtw, uxtb and their like only widen.
    const bool widens =
        is(0x3fbf0000, 0x13000000) && (field(10, 6) == 7 || field(10, 6) == 15 || field(10, 6) == 31);
    assign(widens ? Operation::Move : Operation::Other, destination(), widens ? first_source() : Operand());
  }

  void with_registers() {
    const bool is_unshifted = field(10, 6) == 0 && field(21, 1) == 0;
    if (is(0x1f000000, 0x0a000000) && is_unshifted)
      return logic(destination(), first_source(), second_source());
    if (is(0x1fe00000, 0x1a400000)) {
      // ccmp, or ccmn.
      add(field(30, 1) ? Operation::Compare : Operation::Other, first_source(),
          field(11, 1) ? immediate(field(16, 5)) : second_source())
          .condition = condition_numbered(field(12, 4));
      return;
    }
    if (!is(0x1f000000, 0x0b000000)) return assign(Operation::Other, destination());
    if (field(29, 2) == 3)
      add(Operation::Compare, first_source(), is_unshifted ? second_source() : Operand());
    if (field(29, 2) == 0 && is_unshifted && field(5, 5) != zero_or_stack && field(16, 5) != zero_or_stack) {
      Operand sum = memory_at(base(), 0, width());
      sum.index = second_source().base;
      return assign(Operation::LoadAddress, destination(), sum);
    }
    const bool may_write_stack_pointer = field(21, 1) && !field(29, 1);
    assign(Operation::Other,
           may_write_stack_pointer ? register_or_stack(field(0, 5), width()) : destination());
  }

  void with_vectors() {
    const bool comes_from_integer = field(16, 3) == 2 || field(16, 3) == 3 || field(16, 3) == 7;
    const bool gives_integer =
        (is(0x5f20fc00, 0x1e200000) && !comes_from_integer) || is(0xbfe0ec00, 0x0e002c00);
    if (gives_integer) assign(Operation::Other, destination());
  }

  void branch_on(Operand tested, Operand mask, int64_t words) {
    add(Operation::Test, tested, mask);
    add_principal(Operation::Branch, immediate(relative(4 * words))).condition =
        field(24, 1) ? Condition::NotEqual : Condition::Equal;
  }

  void branch_or_system() {
    if (is(0x7c000000, 0x14000000)) {
      add(field(31, 1) ? Operation::Call : Operation::Jump,
          immediate(relative(4 * signed_bits_of(word_, 0, 26))));
    } else if (is(0x7e000000, 0x34000000)) {
      branch_on(destination(), destination(), signed_bits_of(word_, 5, 19));
    } else if (is(0x7e000000, 0x36000000)) {
      branch_on(destination(),
                immediate(static_cast<int64_t>(uint64_t{1} << (field(31, 1) << 5 | field(19, 5)))),
                signed_bits_of(word_, 5, 14));
    } else if (is(0xff000000, 0x54000000)) {
      add(Operation::Branch, immediate(relative(4 * signed_bits_of(word_, 5, 19)))).condition =
          condition_numbered(field(0, 4));
    } else if (is(0xfe000000, 0xd6000000)) {
      constexpr std::array operations{Operation::Jump, Operation::Call, Operation::Return, Operation::Trap};
      add(operations.at(field(21, 2)), first_source());
    } else if (is(0xffe00000, 0xd4200000) || is(0xffe00000, 0xd4400000)) {
      add(Operation::Trap);
    } else if (is(0xfffff01f, 0xd503201f)) {
      // Signing a return address and checking it are hints too.
      add(Operation::NoOperation).is_landing_pad = is(0xffffff3f, 0xd503241f);
    } else if (is(0xffffffe0, 0xd53bd040)) {
      assign(Operation::Move, destination(),
             {.kind = Operand::Kind::Memory, .size = 8, .thread_relative = true});
    } else if (is(0xffe00000, 0xd5200000)) {
      assign(Operation::Other, destination());
    }
  }

  void transfer(bool loads, uint32_t number, const Operand& memory) {
    const Operand value = field(26, 1) ? Operand{.kind = Operand::Kind::Register, .size = memory.size}
                                       : register_or_zero(number, memory.size);
    loads ? assign(Operation::Move, value, memory) : assign(Operation::Move, memory, value);
  }

  void move_base(int64_t offset) {
    assign(Operation::LoadAddress, register_or_stack(field(5, 5), 8), memory_at(base(), offset, 8));
  }

  void transfer_pair() {
    const uint8_t size = field(26, 1) ? 4 << field(30, 2) : 4 << field(31, 1);
    const int64_t offset = signed_bits_of(word_, 15, 7) * size;
    const int64_t start = field(23, 2) == 1 ? 0 : offset;
    const bool loads = field(22, 1);
    // The half that overwrites the base goes last.
    const bool is_reversed = loads && field(0, 5) == field(5, 5);
    for (const bool is_second : {is_reversed, !is_reversed})
      transfer(loads, field(is_second ? 10 : 0, 5), memory_at(base(), start + (is_second ? size : 0), size));
    if (field(23, 1)) move_base(offset);
  }

  void transfer_one() {
    const bool is_whole_vector = field(26, 1) && field(23, 1);
    const uint8_t size = is_whole_vector ? 16 : 1 << field(30, 2);
    const bool loads = field(26, 1) ? field(22, 1) != 0 : field(22, 2) != 0;
    if (!field(26, 1) && size == 8 && field(23, 1)) return;  // A prefetch.
    Operand memory = memory_at(base(), 0, size);
    if (is(0x3b000000, 0x39000000)) {
      memory.value = int64_t{field(10, 12)} * size;
    } else if (is(0x3b200c00, 0x38200800)) {
      // A scaled index is left unknown.
      memory.index = field(12, 1) && size > 1 ? Register::Sp : static_cast<Register>(field(16, 5));
    } else {
      const int64_t offset = signed_bits_of(word_, 12, 9);
      memory.value = field(10, 2) == 1 ? 0 : offset;
      transfer(loads, field(0, 5), memory);
      if (field(10, 1)) move_base(offset);
      return;
    }
    transfer(loads, field(0, 5), memory);
  }

  void load_or_store() {
    const auto size = static_cast<uint8_t>(1 << field(30, 2));
    if (is(0x3a000000, 0x28000000)) return transfer_pair();
    if (is(0x3b000000, 0x39000000) || is(0x3b200000, 0x38000000) || is(0x3b200c00, 0x38200800) ||
        is(0x3f200c00, 0x19000000))
      return transfer_one();
    if (is(0x3b000000, 0x18000000) && field(30, 2) != 3)
      return transfer(
          true, field(0, 5),
          memory_at(Register::None, relative(4 * signed_bits_of(word_, 5, 19)), field(30, 1) ? 8 : 4));
    // ldar and stlr; ldapr.
    if (is(0x3fa00000, 0x08800000) || is(0x3ffffc00, 0x38bfc000))
      return transfer(field(22, 1) || field(29, 1), field(0, 5), memory_at(base(), 0, size));
    // Atomic and exclusive ones.
    if (is(0x3f200c00, 0x38200000) || is(0x3f000000, 0x08000000)) {
      const bool writes_first = field(29, 1) || is(0x00c00000, 0x00400000);
      assign(Operation::Other, register_or_zero(field(writes_first ? 0 : 16, 5), size),
             memory_at(base(), 0, size));
    }
  }

  uint32_t word_;
  uint64_t address_;
  Steps steps_;
};

}  // namespace

Steps steps_of(uint32_t word, uint64_t address) {
  return Decoder(word, address).decode();
}

}  // namespace clrprobe::arm64
