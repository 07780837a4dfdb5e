#include "runtime/events/site.h"

#include <algorithm>
#include <map>

namespace clrprobe {
namespace {

constexpr size_t vector_argument_registers = 8;

// BPF cannot read vector registers. But no vector register survives a call, and the runtime calls EventPipe
// just before, so each double is loaded anew from the caller's frame, where a probe can read it too.
std::map<size_t, ValueSource> doubles_passed_by(const CodeIndex& code, const CodeReference& call) {
  std::map<size_t, ValueSource> sources;
  for (const Instruction& instruction : code.instructions(call.function)) {
    if (instruction.address >= call.instruction.address) break;
    if (instruction.operation == Operation::Call) sources.clear();
    const Operand& from = instruction.operands[1];
    const std::string text = instruction_text(code.file().bytes_at(instruction.address), instruction.address);
    const size_t destination = text.find(" xmm");
    if (destination != text.find(' ') || instruction.operands[0].is_memory()) continue;
    if (destination == std::string::npos) continue;
    const auto number = static_cast<size_t>(std::atoi(text.c_str() + destination + 4));
    sources.erase(number);
    if (!text.starts_with("mov") || !from.is_memory() || from.base != Register::Rbp ||
        from.index != Register::None) {
      continue;
    }
    // Before a tail call the frame pointer has been popped; it pointed just below the return address.
    sources[number] = call.instruction.operation == Operation::Call
                          ? ValueSource::in(Register::Rbp).load(from.value)
                          : ValueSource::in(Register::Rsp).load(from.value - 8);
  }
  return sources;
}

// The System V calling convention. A double whose source is unknown is left out.
std::vector<SiteField> assign_arguments(const std::vector<EventField>& fields, int64_t first_stack_slot,
                                        const std::map<size_t, ValueSource>& doubles) {
  std::vector<SiteField> assigned;
  size_t integers = 0;
  size_t vectors = 0;
  int64_t stack_slot = first_stack_slot;
  for (const EventField& field : fields) {
    if (field.type == FieldType::Double && vectors < vector_argument_registers) {
      if (const auto source = doubles.find(vectors++); source != doubles.end()) {
        assigned.push_back({field, source->second});
      }
    } else if (field.type != FieldType::Double && integers < argument_registers.size()) {
      assigned.push_back({field, ValueSource::in(argument_registers[integers++])});
    } else {
      assigned.push_back({field, ValueSource::in(Register::Rsp).load(stack_slot)});
      stack_slot += 8;
    }
  }
  // The same number in every event of a process.
  std::erase_if(assigned, [](const SiteField& field) { return field.field.name == "ClrInstanceID"; });
  return assigned;
}

}  // namespace

std::vector<EventSite> fire_sites(const Module& module, const RuntimeEvent& event) {
  const std::vector<EventField> fields = event_fields(event);
  if (std::ranges::count(fields, FieldType::Double, &EventField::type) == 0) {
    return {{&module, event.fire, assign_arguments(fields, 8, {})}};
  }
  std::vector<EventSite> sites;
  for (const CodeReference& call : event.calls) {
    if (call.instruction.operation == Operation::Branch)
      return {{&module, event.fire, assign_arguments(fields, 8, {})}};
    const int64_t first_stack_slot = call.instruction.operation == Operation::Call ? 0 : 8;
    sites.push_back({&module, call.instruction.address,
                     assign_arguments(fields, first_stack_slot, doubles_passed_by(module.code(), call))});
  }
  return sites;
}

}  // namespace clrprobe
