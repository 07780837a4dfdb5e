#include "runtime/jit_time.h"

#include "binary/value_flow.h"
#include "runtime/entry_points.h"

namespace clrprobe {

// JitInfo.GetCompilationTimeInTicks, in vm/jitinterface.cpp, returns the thread's total or the global one.
static std::optional<uint64_t> jit_time_in(const CodeIndex& code) {
  const auto getter = find_fcall(code, "GetCompilationTimeInTicks");
  if (!getter) return std::nullopt;
  std::optional<uint64_t> address;
  trace_values(code, *getter, [&](const Instruction& instruction, const MachineState& state) {
    if (instruction.operation != Operation::Move) return;
    if (const auto global = state.value_of(instruction.operands[1]).global()) address = global;
  });
  return address;
}

std::optional<uint64_t> find_jit_time(const Runtime& runtime) {
  const auto address = runtime.code().once(jit_time_in);
  return address ? std::optional(runtime.bias() + *address) : std::nullopt;
}

}  // namespace clrprobe
