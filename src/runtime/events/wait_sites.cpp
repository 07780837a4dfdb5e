#include "runtime/events/wait_sites.h"

#include "runtime/events/read_only_data.h"

namespace clrprobe {
namespace {

std::optional<WaitSites> entry_and_exits(const CodeIndex& code, const Function& function) {
  WaitSites sites{function.start};
  for (const Instruction& instruction : code.instructions(function)) {
    if (instruction.operation == Operation::Return) sites.exits.push_back(instruction.address);
    // After a tail call the wait would go on elsewhere, and its length would be wrong.
    const auto target = instruction.operation == Operation::Call ? std::nullopt : instruction.target();
    if (target && !function.contains(*target)) return std::nullopt;
  }
  if (sites.exits.empty()) return std::nullopt;
  return sites;
}

}  // namespace

std::optional<WaitSites> find_monitor_wait(const Runtime& runtime, const EventCatalogue& catalogue) {
  const RuntimeEvent* start = catalogue.newest_called("ContentionStart");
  const RuntimeEvent* stop = catalogue.newest_called("ContentionStop");
  if (!start || !stop) return std::nullopt;
  // The other callers, from 8 on, fire one event each on behalf of managed code.
  for (const CodeReference& start_call : start->calls) {
    for (const CodeReference& stop_call : stop->calls) {
      if (start_call.function == stop_call.function)
        return entry_and_exits(runtime.code(), start_call.function);
    }
  }
  return std::nullopt;
}

std::optional<WaitSites> find_wait_handle_wait(const Runtime& runtime) {
  const CodeIndex& code = runtime.code();
  // The table of QCalls, in vm/qcallentrypoints.cpp, pairs each name with its function.
  for (const uint64_t name : find_read_only(code.file(), as_bytes({"WaitHandle_WaitOneCore", 23}))) {
    for (const uint64_t entry : code.pointers_to(name)) {
      const auto function = code.function_at(code.pointer_at(entry + 8).value_or(0));
      if (function) return entry_and_exits(code, *function);
    }
  }
  return std::nullopt;
}

}  // namespace clrprobe
