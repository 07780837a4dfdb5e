#pragma once

#include <vector>

#include "binary/value_flow.h"
#include "runtime/elf_module.h"
#include "runtime/events/schema.h"

namespace clrprobe {

// How a probe computes a value: a start, then "add an offset and load" for each of `loads`, then `offset`.
struct ValueSource {
  // From a register as it is at the site, from zero, or from a thread-local variable of the runtime.
  TracedValue start;
  std::vector<int64_t> loads;
  int64_t offset = 0;

  static ValueSource in(Register reg) { return {TracedValue::on_entry(reg)}; }
  // At the first instruction of a function.
  static ValueSource return_address() {
    return arch::link_register == Register::None ? in(arch::stack_pointer).load(0) : in(arch::link_register);
  }
  static ValueSource at(uint64_t address) {
    return {TracedValue::constant(0), {static_cast<int64_t>(address)}};
  }
  ValueSource load(int64_t field) const {
    ValueSource next{start, loads};
    next.loads.push_back(offset + field);
    return next;
  }
  ValueSource plus(int64_t addend) const { return {start, loads, offset + addend}; }

  bool operator==(const ValueSource&) const = default;
};

struct SiteField {
  EventField field;
  ValueSource source;
};

// An instruction that runs once for each occurrence of something, and what can be read there.
struct EventSite {
  const ElfModule* module = nullptr;
  uint64_t address = 0;  // The file's.
  std::vector<SiteField> fields;
};

// The sites at which FireEtXplat<Event> is entered, with its payload.
std::vector<EventSite> fire_sites(const ElfModule& module, const RuntimeEvent& event);

}  // namespace clrprobe
