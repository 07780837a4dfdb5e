#pragma once

#include <array>
#include <functional>
#include <map>
#include <optional>

#include "binary/code_index.h"

namespace clrprobe {

// Where a value came from: an origin, then up to three steps of "add an offset and load", then an offset.
struct TracedValue {
  enum class Origin : uint8_t {
    Unknown,
    Constant,       // Zero, so that `offset` is the number or the address.
    EntryRegister,  // `source` is the Register, as it was on entry to the function.
    CallResult,     // `source` is the address called, or 0.
    ThreadPointer,
    ThreadVariable,  // `source` is its entry in the GOT.
  };

  Origin origin = Origin::Unknown;
  uint64_t source = 0;
  uint8_t load_count = 0;
  std::array<int64_t, 3> loads{};
  int64_t offset = 0;

  static TracedValue constant(int64_t value) { return {.origin = Origin::Constant, .offset = value}; }
  static TracedValue on_entry(Register reg) {
    return {.origin = Origin::EntryRegister, .source = static_cast<uint64_t>(reg)};
  }
  TracedValue plus(int64_t addend) const;
  TracedValue loaded() const;

  bool known() const { return origin != Origin::Unknown; }
  std::optional<uint64_t> as_constant() const;
  // The address of the global variable whose content this is.
  std::optional<uint64_t> global() const;
  // The offset in the last load: a field's, or a virtual method's in its table.
  std::optional<int64_t> last_load() const;

  bool operator==(const TracedValue&) const = default;
};

// What the registers and the frame's slots hold before one instruction.
class MachineState {
 public:
  explicit MachineState(const CodeIndex& code);
  // In the middle of a function: every register stands for itself, as a probe there would read it.
  static MachineState at_probe(const CodeIndex& code);

  const TracedValue& operator[](Register reg) const { return registers_[static_cast<size_t>(reg)]; }
  TracedValue address_of(const Operand& memory) const;
  TracedValue value_of(const Operand& operand) const;
  void execute(const Instruction& instruction);

 private:
  TracedValue result_of(const Instruction& instruction) const;
  TracedValue call_result(const Instruction& call) const;

  const CodeIndex* code_;
  std::array<TracedValue, static_cast<size_t>(Register::None) + 1> registers_;
  std::map<std::pair<Register, int64_t>, TracedValue> frame_slots_;
};

// Visits a function's instructions in address order. Each gets the state of one path that leads to it,
// so this finds what code means whichever registers a compiler chose, but it proves nothing.
void trace_values(const CodeIndex& code, const Function& function,
                  const std::function<void(const Instruction&, const MachineState&)>& visit);

}  // namespace clrprobe
