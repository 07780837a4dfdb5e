#include "runtime/events/gc_sites.h"

#include <algorithm>
#include <set>

#include "binary/value_flow.h"
#include "runtime/event_gate.h"
#include "runtime/events/read_only_data.h"
#include "runtime/withheld.h"

namespace clrprobe {
namespace {

// gc_mechanisms, in gc/gcpriv.h.
constexpr uint64_t settings_generation = 0x8;
constexpr uint64_t settings_reason = 0x3c;
constexpr size_t max_sink_methods = 128;

// A test of the GC's enabled level, and the sink method that it guards.
struct SinkGate {
  uint64_t site = 0;
  uint64_t enabled_levels = 0;
  int64_t slot = 0;
};

struct SinkTable {
  std::vector<uint64_t> methods;
  uint64_t trigger_method = 0;
  int64_t trigger_slot = 0;
};

std::optional<SinkTable> find_sink_table(const CodeIndex& code) {
  const RuntimeEvent* triggered = EventCatalogue::of(code).newest_called("GCTriggered");
  if (!triggered) return std::nullopt;
  uint64_t method = triggered->calls.front().function.start;
  // From 11 the method only passes its arguments on to the function that fires the event.
  if (code.pointers_to(method).empty()) {
    const std::vector<CodeReference> callers = code.references_to(method);
    if (callers.size() == 1) method = callers.front().function.start;
  }
  const std::vector<uint64_t> slots = code.pointers_to(method);
  if (slots.size() != 1) return std::nullopt;
  const auto method_in = [&](uint64_t slot) { return code.function_at(code.pointer_at(slot).value_or(0)); };
  uint64_t first = slots.front();
  while (slots.front() - first < max_sink_methods * 8 && method_in(first - 8)) first -= 8;
  SinkTable table{.trigger_method = method, .trigger_slot = static_cast<int64_t>(slots.front() - first)};
  while (table.methods.size() < max_sink_methods) {
    const auto next = method_in(first + 8 * table.methods.size());
    if (!next) break;
    table.methods.push_back(next->start);
  }
  return table;
}

// The methods, and the functions that nothing else calls.
std::vector<uint64_t> with_own_callees(const CodeIndex& code, const std::vector<uint64_t>& methods) {
  std::set<uint64_t> callees;
  for (const uint64_t method : methods) {
    const Function function = code.function_at(method).value_or(Function());
    for (const Instruction& instruction : code.instructions(function)) {
      if (const auto target = instruction.target(); target && !function.contains(*target))
        callees.insert(*target);
    }
  }
  for (const CodeReference& call : code.references_to(std::vector(callees.begin(), callees.end()))) {
    if (std::ranges::count(methods, call.function.start) == 0) callees.erase(call.target);
  }
  callees.insert(methods.begin(), methods.end());
  return {callees.begin(), callees.end()};
}

std::vector<SinkGate> sink_gates_in(const CodeIndex& code, const Function& function) {
  std::vector<SinkGate> gates;
  trace_values(code, function, [&](const Instruction& instruction, const MachineState& state) {
    const auto& [left, right] = instruction.operands;
    // The informational level is 4: "at least 4" or "above 3".
    if (instruction.operation != Operation::Compare || !(right.is_immediate(4) || right.is_immediate(3)))
      return;
    const auto levels = state.value_of(left).global();
    const auto call = levels ? call_behind_gate(code, instruction.address, state) : std::nullopt;
    if (levels && call) gates.push_back({instruction.address, *levels, call->slot});
  });
  return gates;
}

// gc_heap::do_pre_gc logs the collection's number, generation and reason, all fields of gc_heap::settings.
std::optional<uint64_t> settings_logged_by(const CodeIndex& code, const CodeReference& message) {
  std::set<uint64_t> globals;
  trace_values(code, message.function, [&](const Instruction& instruction, const MachineState& state) {
    if (instruction.operation != Operation::Move) return;
    if (const auto global = state.value_of(instruction.operands[1]).global()) globals.insert(*global);
  });
  for (const uint64_t settings : globals) {
    if (globals.contains(settings + settings_generation) && globals.contains(settings + settings_reason)) {
      return settings;
    }
  }
  return std::nullopt;
}

struct CollectionStart {
  Function pre_gc;
  uint64_t settings = 0;
};

// There are two of everything, for the workstation and the server GC.
std::vector<CollectionStart> find_collection_starts(const CodeIndex& code) {
  std::vector<CollectionStart> starts;
  for (const CodeReference& use :
       code.references_to(find_read_only(code.file(), as_bytes("{ =========== BEGINGC")))) {
    if (const auto settings = settings_logged_by(code, use)) starts.push_back({use.function, *settings});
  }
  return starts;
}

// do_pre_gc has GCStart fired by a function that it calls, unless that was inlined.
std::optional<uint64_t> find_enabled_levels(const CodeIndex& code, const Function& pre_gc) {
  std::vector<Function> functions = {pre_gc};
  for (const Instruction& instruction : code.instructions(pre_gc)) {
    const auto callee = code.function_at(instruction.target().value_or(0));
    if (callee && *callee != pre_gc) functions.push_back(*callee);
  }
  for (const Function& function : functions) {
    const std::vector<SinkGate> gates = sink_gates_in(code, function);
    if (!gates.empty()) return gates.front().enabled_levels;
  }
  return std::nullopt;
}

std::vector<uint64_t> find_trigger_gates(const CodeIndex& code, uint64_t enabled_levels, int64_t slot) {
  std::vector<uint64_t> sites;
  for (const Function& function : code.functions_using(enabled_levels)) {
    for (const SinkGate& gate : sink_gates_in(code, function)) {
      if (gate.enabled_levels == enabled_levels && gate.slot == slot) sites.push_back(gate.site);
    }
  }
  return sites;
}

}  // namespace

bool GcSites::is_fired_by_sink(const RuntimeEvent& event) const {
  return !event.calls.empty() && std::ranges::all_of(event.calls, [&](const CodeReference& call) {
    return std::ranges::count(sink_methods, call.function.start) > 0;
  });
}

std::array<uint64_t, 2> find_collection_counters(const Runtime& runtime) {
  const auto standalone = find_standalone_gc(runtime);
  const ElfModule& gc = standalone ? *standalone : runtime.module();
  std::set<uint64_t> found;
  for (const CollectionStart& start : gc.code().once(find_collection_starts))
    found.insert(gc.bias() + start.settings);
  std::array<uint64_t, 2> counters{};
  if (found.size() <= counters.size()) std::ranges::copy(found, counters.begin());
  return counters;
}

GcSites find_gc_sites(const Runtime& runtime) {
  GcSites sites{.standalone = find_standalone_gc(runtime)};
  const ElfModule& gc = sites.standalone ? *sites.standalone : runtime.module();
  const CodeIndex& code = gc.code();

  // The idle GC is probed for nothing.
  std::optional<uint64_t> levels;
  for (const CollectionStart& start : code.once(find_collection_starts)) {
    const auto field = [&](std::string_view name, FieldType type, uint64_t offset) {
      return SiteField{{name, type}, ValueSource::at(gc.bias() + start.settings + offset)};
    };
    sites.starts.push_back(
        {&gc,
         start.pre_gc.start,
         {field("Count", FieldType::U32, 0), field("Depth", FieldType::U32, settings_generation),
          field("Reason", FieldType::U32, settings_reason),
          field("Concurrent", FieldType::Boolean, settings_concurrent)}});
    if (!levels) levels = code.once(find_enabled_levels, start.pre_gc);
  }
  if (levels) sites.enabled_levels = gc.bias() + *levels;

  const auto sink = runtime.code().once(find_sink_table);
  if (!sink) return sites;
  sites.sink_methods =
      runtime.version().major >= 11 ? runtime.code().once(with_own_callees, sink->methods) : sink->methods;
  if (is_withheld("gc-requests")) return sites;
  if (runtime.version().major == 2) {
    sites.triggers = {{&runtime.module(), sink->trigger_method}};
  } else if (levels) {
    for (const uint64_t site : code.once(find_trigger_gates, *levels, sink->trigger_slot))
      sites.triggers.push_back({&gc, site});
  }
  return sites;
}

}  // namespace clrprobe
