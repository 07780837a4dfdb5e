#include "kernel/probe.h"

#include <stdexcept>
#include "arch/probing.h"

namespace clrprobe {

Fetch Fetch::from(Register reg) {
  return Fetch(saved_word_of(reg));
}

Fetch Fetch::argument(size_t index) {
  if (index < arch::argument_registers.size()) return from(arch::argument(index));
  return from(arch::stack_pointer)
      .load(static_cast<int64_t>(arch::pushed_by_call + 8 * (index - arch::argument_registers.size())));
}

Fetch Fetch::plus(int64_t offset) const {
  Fetch result = *this;
  result.plan_.offsets[plan_.load_count] += offset;
  return result;
}

Fetch Fetch::load(int64_t offset) const {
  if (plan_.load_count == MAX_FETCH_LOADS) throw std::length_error("a fetch has too many loads");
  Fetch result = plus(offset);
  ++result.plan_.load_count;
  return result;
}

Fetch Fetch::capture(size_t bytes) const {
  if (bytes > MAX_CAPTURE_BYTES) throw std::length_error("a fetch captures too many bytes");
  Fetch result = *this;
  result.plan_.capture_bytes = (bytes + 7) / 8 * 8;
  return result;
}

uint64_t Fetch::evaluate(const Memory& memory, uint64_t thread_pointer) const {
  uint64_t value = plan_.offsets[0] + (plan_.origin == ORIGIN_THREAD_POINTER ? thread_pointer : 0);
  for (size_t i = 0; i < plan_.load_count; ++i) {
    const auto loaded = memory.read<uint64_t>(value);
    if (!loaded) return 0;
    value = *loaded + plan_.offsets[i + 1];
  }
  return value;
}

}  // namespace clrprobe
