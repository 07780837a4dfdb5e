#include "runtime/events/wait_sites.h"

#include "binary/value_flow.h"
#include "runtime/entry_points.h"

namespace clrprobe {
namespace {

std::optional<WaitSites> entry_and_exits(const ElfModule& module, const std::optional<Function>& function) {
  if (!function) return std::nullopt;
  WaitSites sites{&module, {function->start}};
  for (const Instruction& instruction : module.code().instructions(*function)) {
    if (instruction.operation == Operation::Return) sites.exits.push_back(instruction.address);
    // After a tail call the wait would go on elsewhere, and its length would be wrong.
    const auto target = instruction.operation == Operation::Call ? std::nullopt : instruction.target();
    if (target && !function->contains(*target)) return std::nullopt;
  }
  if (sites.exits.empty()) return std::nullopt;
  return sites;
}

std::optional<Function> function_firing_both_events(const EventCatalogue& catalogue) {
  const RuntimeEvent* start = catalogue.newest_called("ContentionStart");
  const RuntimeEvent* stop = catalogue.newest_called("ContentionStop");
  if (!start || !stop) return std::nullopt;
  // The other callers, from 8 on, fire one event each on behalf of managed code.
  for (const CodeReference& start_call : start->calls) {
    for (const CodeReference& stop_call : stop->calls) {
      if (start_call.function == stop_call.function) return start_call.function;
    }
  }
  return std::nullopt;
}

// The first 32-bit field that the function stores in its argument pCurThread.
std::optional<int64_t> find_count_in_thread(const CodeIndex& code, const Function& monitor_wait) {
  std::optional<int64_t> offset;
  trace_values(code, monitor_wait, [&](const Instruction& instruction, const MachineState& state) {
    const Operand& stored = instruction.operands[0];
    if (offset || instruction.operation != Operation::Move || !stored.is_memory() || stored.size != 4) return;
    const TracedValue address = state.address_of(stored);
    if (address == TracedValue::on_entry(arch::argument(1)).plus(address.offset)) offset = address.offset;
  });
  return offset;
}

// From 11 waits are managed code, down to a condition variable. Wait ends in a tail call, but its caller
// releases the variable's mutex next (WaitSubsystem.ThreadWaitInfo.Wait).
bool add_low_level_monitor(const Runtime& runtime, LockSleeps& sleeps) {
  const std::string prefix = "SystemNative_LowLevelMonitor_";
  const bool is_built_in = find_qcall(runtime.code(), prefix + "Wait").has_value();
  if (!is_built_in) sleeps.system_native = find_module_exporting(runtime.process(), prefix + "Wait");
  const ElfModule* module = is_built_in ? &runtime.module() : sleeps.system_native.get();
  if (!module) return false;
  const auto find = [&](const std::string& name) {
    return is_built_in ? find_qcall(module->code(), prefix + name).value_or(Function()).start
                       : module->symbol_address(prefix + name).value_or(0);
  };
  const auto& sites = sleeps.wait_handles.emplace_back(
      WaitSites{module, {find("Wait"), find("TimedWait")}, {find("Release")}});
  return sites.entries[0] != 0 && sites.entries[1] != 0 && sites.exits[0] != 0;
}

}  // namespace

std::optional<WaitSites> find_monitor_wait(const Runtime& runtime, const EventCatalogue& catalogue) {
  return entry_and_exits(runtime.module(), function_firing_both_events(catalogue));
}

std::optional<LockSleeps> find_lock_sleeps(const Runtime& runtime, const EventCatalogue& catalogue) {
  const int major = runtime.version().major;
  const CodeIndex& code = runtime.code();
  LockSleeps sleeps;
  if (major >= 11)
    return add_low_level_monitor(runtime, sleeps) ? std::optional(std::move(sleeps)) : std::nullopt;

  const auto monitor_wait = function_firing_both_events(catalogue);
  sleeps.monitor = entry_and_exits(runtime.module(), monitor_wait);
  if (!monitor_wait || !sleeps.monitor) return std::nullopt;
  if (major >= 3) sleeps.monitor_count_in_thread = code.once(find_count_in_thread, *monitor_wait);
  if (major < 9) return sleeps;
  for (const std::string name : {"WaitOneCore", "WaitMultipleIgnoringSyncContext"}) {
    const auto sites = entry_and_exits(
        runtime.module(), major == 9 ? find_fcall(code, name) : find_qcall(code, "WaitHandle_" + name));
    if (!sites) return std::nullopt;
    sleeps.wait_handles.push_back(*sites);
  }
  return sleeps;
}

}  // namespace clrprobe
