#include "record/leaks/memory_growth.h"

namespace clrprobe {

double MemoryGrowth::report(Channel& channel) const {
  // The JIT and the thread pool take some as a program warms up.
  constexpr double least_native_bytes = 4e6;
  constexpr double least_native_part = 0.02;
  const ResidentMemory last = read_resident_memory(process_, gc_);
  if (last.total() == 0 || !gc_) return 0;
  const auto growth = [&](uint64_t ResidentMemory::*part) {
    return static_cast<double>(last.*part) - static_cast<double>(first_.*part);
  };
  const double native = growth(&ResidentMemory::native);
  channel.set_figure("managed_growth_bytes", growth(&ResidentMemory::gc_heap));
  channel.set_figure("native_growth_bytes", native);
  channel.set_figure("other_growth_bytes", growth(&ResidentMemory::code) + growth(&ResidentMemory::stacks));
  return native > std::max(least_native_bytes, least_native_part * static_cast<double>(first_.native))
             ? native
             : 0;
}

}  // namespace clrprobe
