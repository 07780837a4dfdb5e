#include "runtime/events/site.h"

#include <algorithm>
#include <map>
#include "arch/code_shapes.h"

namespace clrprobe {
namespace {

// BPF cannot read floating-point registers. But the runtime calls EventPipe just before, so each double is in
// the caller's frame too. One whose source is unknown is left out.
std::vector<SiteField> assign_arguments(const std::vector<EventField>& fields, int64_t first_stack_slot,
                                        const std::map<size_t, FrameSlot>& doubles) {
  std::vector<SiteField> assigned;
  size_t integers = 0;
  size_t vectors = 0;
  int64_t stack_slot = first_stack_slot;
  for (const EventField& field : fields) {
    if (field.type == FieldType::Double && vectors < arch::floating_point_argument_count) {
      if (const auto source = doubles.find(vectors++); source != doubles.end()) {
        assigned.push_back({field, ValueSource::in(source->second.base).load(source->second.offset)});
      }
    } else if (field.type != FieldType::Double && integers < arch::argument_registers.size()) {
      assigned.push_back({field, ValueSource::in(arch::argument(integers++))});
    } else {
      assigned.push_back({field, ValueSource::in(arch::stack_pointer).load(stack_slot)});
      stack_slot += 8;
    }
  }
  // The same number in every event of a process.
  std::erase_if(assigned, [](const SiteField& field) { return field.field.name == "ClrInstanceID"; });
  return assigned;
}

}  // namespace

std::vector<EventSite> fire_sites(const ElfModule& module, const RuntimeEvent& event) {
  const std::vector<EventField> fields = event_fields(event);
  if (std::ranges::count(fields, FieldType::Double, &EventField::type) == 0) {
    return {{&module, event.fire, assign_arguments(fields, arch::pushed_by_call, {})}};
  }
  std::vector<EventSite> sites;
  for (const CodeReference& call : event.calls) {
    if (call.instruction.operation == Operation::Branch)
      return {{&module, event.fire, assign_arguments(fields, arch::pushed_by_call, {})}};
    const int64_t first_stack_slot = call.instruction.operation == Operation::Call ? 0 : arch::pushed_by_call;
    sites.push_back({&module, call.instruction.address,
                     assign_arguments(fields, first_stack_slot,
                                      doubles_passed_by(module.file().bytes_at(call.function.start),
                                                        call.function.start, call.instruction))});
  }
  return sites;
}

}  // namespace clrprobe
