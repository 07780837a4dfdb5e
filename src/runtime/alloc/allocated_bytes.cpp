#include "runtime/alloc/allocated_bytes.h"

#include <algorithm>
#include <set>

#include "runtime/withheld.h"

namespace clrprobe {
namespace {

// GetTotalAllocatedBytes is 25 slots before Alloc in 3.1 and 26 since (IGCHeap in gc/gcinterface.h).
constexpr std::array<size_t, 4> distances_from_alloc = {26, 25, 27, 24};
constexpr uint32_t max_heaps = 1024;

}  // namespace

std::optional<AllocationCounter> AllocationCounter::find(const Runtime& runtime, const GcHeap& heap) {
  const std::vector<Function> methods = heap.methods_before_alloc();
  if (runtime.version().major < 3 || is_withheld("total")) return std::nullopt;
  for (const size_t distance : distances_from_alloc) {
    if (distance > methods.size()) continue;
    if (auto counter = from_method(runtime.process(), heap.module(), methods[distance - 1])) return counter;
  }
  return std::nullopt;
}

// The method adds two words and does nothing else: two globals, or for server GC two fields of each heap in a
// global array. The ordinary heap's total comes first.
std::optional<AllocationCounter> AllocationCounter::from_method(const Memory& memory, const ElfModule& module,
                                                                const Function& method) {
  constexpr int64_t least_field_offset = 0x100;
  constexpr uint64_t max_distance = 4096;
  std::set<uint64_t> word_globals;
  std::set<uint64_t> count_globals;
  std::set<uint64_t> fields;
  bool does_more = false;
  trace_values(module.code(), method, [&](const Instruction& instruction, const MachineState& state) {
    const auto& [destination, source] = instruction.operands;
    if (instruction.operation == Operation::NoOperation || instruction.operation == Operation::LoadAddress)
      return;
    does_more |= instruction.operation == Operation::Call || destination.is_memory();
    if (!source.is_memory()) return;
    if (const auto global = state.address_of(source).as_constant()) {
      if (!state.value_of(source).as_constant())
        (source.size == 4 ? count_globals : word_globals).insert(*global);
    } else if (source.size == 8 && source.value >= least_field_offset) {
      fields.insert(source.value);
    }
  });
  const bool is_server = count_globals.size() == 1 && word_globals.size() == 1;
  const std::set<uint64_t>& totals = is_server ? fields : word_globals;
  if (does_more || totals.size() != 2 || *totals.rbegin() - *totals.begin() > max_distance)
    return std::nullopt;

  AllocationCounter counter(memory);
  counter.small_offset_ = *totals.begin();
  counter.large_offset_ = *totals.rbegin();
  if (is_server) {
    counter.heap_list_ = {*word_globals.begin() + module.bias(), *count_globals.begin() + module.bias()};
  } else {
    counter.heaps_ = {module.bias()};
  }
  counter.read();
  return counter;
}

// DATAS adds heaps as it goes. One that it retires keeps its totals.
void AllocationCounter::find_new_heaps() {
  if (!heap_list_) return;
  const uint32_t count = std::min(memory_->read<uint32_t>(heap_list_->count).value_or(0), max_heaps);
  while (heaps_.size() < count) {
    const uint64_t array = memory_->read<uint64_t>(heap_list_->array).value_or(0);
    heaps_.push_back(memory_->read<uint64_t>(array + 8 * heaps_.size()).value_or(0));
  }
}

AllocatedBytes AllocationCounter::read() {
  find_new_heaps();
  AllocatedBytes sum;
  for (const uint64_t heap : heaps_) {
    const auto small = memory_->read<uint64_t>(heap + small_offset_);
    const auto large = memory_->read<uint64_t>(heap + large_offset_);
    if (!small || !large) return latest_;
    sum.small += *small;
    sum.large += *large;
  }
  if (!first_) first_ = sum;
  // A collection takes back the unused ends of allocation contexts, so the total can dip.
  latest_.small = std::max(latest_.small, std::max(sum.small, first_->small) - first_->small);
  latest_.large = std::max(latest_.large, std::max(sum.large, first_->large) - first_->large);
  return latest_;
}

}  // namespace clrprobe
