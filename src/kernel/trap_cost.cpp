#include "kernel/trap_cost.h"

#include <algorithm>

#include "arch/probing.h"
#include "base/clock.h"

namespace clrprobe {
namespace {

// The fastest round is the one that nothing interrupted.
double nanoseconds_per_call(void (*function)()) {
  constexpr int rounds = 8;
  constexpr int calls_per_round = 50;
  uint64_t fastest_ns = ns_per_second;
  for (int round = 0; round < rounds; ++round) {
    const uint64_t start_ns = monotonic_ns();
    for (int call = 0; call < calls_per_round; ++call) function();
    fastest_ns = std::min(fastest_ns, monotonic_ns() - start_ns);
  }
  return static_cast<double>(fastest_ns) / calls_per_round;
}

}  // namespace

uint64_t trap_target_address() {
  return reinterpret_cast<uint64_t>(&clrprobe_emulated_target);
}

double time_trap_target() {
  return nanoseconds_per_call(clrprobe_emulated_target);
}

TrapCost::TrapCost(int program, BackgroundCloser& closer) {
  const Process self(getpid());
  const uint64_t emulated = trap_target_address();
  const auto stepped = reinterpret_cast<uint64_t>(&clrprobe_stepped_target);
  const std::vector<Mapping> mappings = self.mappings();
  const Mapping* code = find_mapping(mappings, emulated);
  const auto module = code ? ElfModule::open(self, *code) : nullptr;
  if (!module) return;
  const std::array sites = {ProbeSite{emulated - module->bias()}, ProbeSite{stepped - module->bias()}};
  Uprobes probes(self, *module, program, sites, closer);
  probes.attach();
  emulated_ns_ = time_trap_target();
  stepped_ns_ = nanoseconds_per_call(clrprobe_stepped_target);
}

double TrapCost::nanoseconds_at(const ElfModule& module, uint64_t address) const {
  const auto instruction = decode_instruction(module.file().bytes_at(address), address);
  return instruction && is_emulated(*instruction) ? emulated_ns_ : stepped_ns_;
}

}  // namespace clrprobe
