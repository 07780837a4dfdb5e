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

std::optional<Function> function_beside_name(const CodeIndex& code, const std::string& name,
                                             int64_t distance) {
  for (const uint64_t text : find_read_only(code.file(), as_bytes({name.c_str(), name.size() + 1}))) {
    for (const uint64_t entry : code.pointers_to(text)) {
      const uint64_t address = code.pointer_at(entry + distance).value_or(0);
      if (const auto function = code.function_at(address); function && function->start == address)
        return function;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<WaitSites> find_monitor_wait(const CodeIndex& code, const EventCatalogue& catalogue) {
  const RuntimeEvent* start = catalogue.newest_called("ContentionStart");
  const RuntimeEvent* stop = catalogue.newest_called("ContentionStop");
  if (!start || !stop) return std::nullopt;
  // The other callers, from 8 on, fire one event each on behalf of managed code.
  for (const CodeReference& start_call : start->calls) {
    for (const CodeReference& stop_call : stop->calls) {
      if (start_call.function == stop_call.function) return entry_and_exits(code, start_call.function);
    }
  }
  return std::nullopt;
}

std::optional<WaitSites> find_wait_handle_wait(const CodeIndex& code) {
  // From 10 it is in the table of QCalls (vm/qcallentrypoints.cpp), where a function follows its name.
  // In 9's table of FCalls (vm/ecalllist.h) the function comes first.
  auto function = function_beside_name(code, "WaitHandle_WaitOneCore", 8);
  if (!function) function = function_beside_name(code, "WaitOneCore", -8);
  return function ? entry_and_exits(code, *function) : std::nullopt;
}

}  // namespace clrprobe
