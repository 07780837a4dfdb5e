#include "tracing/trap_cost.h"

#include <algorithm>

#include "base/clock.h"

// It opens with a push, as the runtime's functions do: the kernel emulates that instead of stepping it.
extern "C" void clrprobe_trap_target();
asm(R"(
  .pushsection .text
  .type clrprobe_trap_target, @function
clrprobe_trap_target:
  .cfi_startproc
  push %rbp
  .cfi_adjust_cfa_offset 8
  pop %rbp
  .cfi_adjust_cfa_offset -8
  ret
  .cfi_endproc
  .size clrprobe_trap_target, . - clrprobe_trap_target
  .popsection
)");

namespace clrprobe {

uint64_t trap_target_address() {
  return reinterpret_cast<uint64_t>(&clrprobe_trap_target);
}

double time_trap_target() {
  // The fastest round is the one that nothing interrupted.
  constexpr int rounds = 8;
  constexpr int calls_per_round = 50;
  uint64_t fastest_ns = ns_per_second;
  for (int round = 0; round < rounds; ++round) {
    const uint64_t start_ns = monotonic_ns();
    for (int call = 0; call < calls_per_round; ++call) clrprobe_trap_target();
    fastest_ns = std::min(fastest_ns, monotonic_ns() - start_ns);
  }
  return static_cast<double>(fastest_ns) / calls_per_round;
}

TrapCost::TrapCost(int program) : self_(getpid()) {
  const uint64_t address = trap_target_address();
  const std::vector<Mapping> mappings = self_.mappings();
  if (const Mapping* code = find_mapping(mappings, address)) module_ = Module::open(self_, *code);
  if (!module_) return;
  const std::array sites = {ProbeSite{address - module_->bias()}};
  probe_.emplace(self_, *module_, program, sites).attach();

  nanoseconds_ = time_trap_target();
  probe_->detach();
}

}  // namespace clrprobe
