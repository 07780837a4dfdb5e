#include "runtime/alloc/gc_heap.h"

#include <algorithm>
#include <map>
#include <set>

#include "runtime/withheld.h"

namespace clrprobe {
namespace {

// IGCHeap has had 80 methods or more since 2.1, and Alloc has been near the 53rd.
constexpr size_t least_heap_methods = 70;
constexpr size_t first_alloc_slot = 45;
constexpr uint64_t max_global_bytes = 4 << 20;

// Alloc bumps the first word of its context, and compares the result with the second.
bool bumps_allocation_context(const CodeIndex& code, const Function& function) {
  const TracedValue context = TracedValue::on_entry(arch::argument(1));
  bool stores_next = false;
  bool reads_limit = false;
  bool compares = false;
  trace_values(code, function, [&](const Instruction& instruction, const MachineState& state) {
    const auto& [first, second] = instruction.operands;
    stores_next |= instruction.operation == Operation::Move && first.is_memory() &&
                   state.address_of(first) == context && second.kind == Operand::Kind::Register;
    reads_limit |= state.value_of(second) == context.plus(8).loaded() ||
                   state.value_of(first) == context.plus(8).loaded();
    compares |= reads_limit && instruction.operation == Operation::Compare;
  });
  return stores_next && compares;
}

// Each distinct first word of what the runtime's globals point at, with those globals.
std::map<uint64_t, std::vector<uint64_t>> tables_of_global_objects(const Runtime& runtime) {
  const std::vector<Mapping> mappings = runtime.process().mappings();
  std::map<uint64_t, std::vector<uint64_t>> globals_by_table;
  for (const char* name : {".data", ".bss"}) {
    const ElfSection section = runtime.file().section(name).value_or(ElfSection());
    const auto content = runtime.process().read_bytes(runtime.bias() + section.address,
                                                      std::min(section.size, max_global_bytes));
    for (size_t offset = -section.address % 8; offset + 8 <= content.size(); offset += 8) {
      const uint64_t object = load<uint64_t>(content, offset).value_or(0);
      const Mapping* home = object % 8 == 0 ? find_mapping(mappings, object) : nullptr;
      if (!home || !home->writable || home->inode != 0) continue;
      if (const auto table = runtime.process().read<uint64_t>(object))
        globals_by_table[*table].push_back(section.address + offset);
    }
  }
  return globals_by_table;
}

std::optional<Register> register_holding(const MachineState& state, const TracedValue& value) {
  for (int i = 0; i < static_cast<int>(Register::None); ++i) {
    if (state[static_cast<Register>(i)] == value) return static_cast<Register>(i);
  }
  return std::nullopt;
}

// Of the fields of the current Thread; at least two of the functions must agree.
std::optional<TracedValue> field_most_often_given_first_argument(const CodeIndex& code,
                                                                 const std::set<Function>& functions) {
  constexpr uint64_t opening_bytes = 160;
  constexpr size_t max_votes = 100;
  std::vector<TracedValue> votes;
  for (const Function& function : functions) {
    const Function opening{function.start, std::min(function.end, function.start + opening_bytes)};
    trace_values(code, opening, [&](const Instruction& instruction, const MachineState& state) {
      const auto& [destination, source] = instruction.operands;
      if (instruction.operation != Operation::Move || !destination.is_memory() || destination.size != 8)
        return;
      const TracedValue field = state.address_of(destination);
      const bool is_local = field.origin == TracedValue::Origin::ThreadVariable ||
                            field.origin == TracedValue::Origin::ThreadPointer;
      if (is_local && field.load_count == 1 &&
          state.value_of(source) == TracedValue::on_entry(arch::argument(0)) && votes.size() < max_votes) {
        votes.push_back(field.loaded());
      }
    });
  }
  const auto support = [&votes](const TracedValue& vote) { return std::ranges::count(votes, vote); };
  const auto winner = std::ranges::max_element(votes, {}, support);
  return winner != votes.end() && support(*winner) >= 2 ? std::optional(*winner) : std::nullopt;
}

bool may_call_alloc(const CodeIndex& code, const Function& function, std::optional<size_t> alloc_slot) {
  return std::ranges::any_of(code.instructions(function), [&](const Instruction& instruction) {
    return std::ranges::any_of(instruction.operands, [&](const Operand& operand) {
      const auto slot = static_cast<size_t>(operand.value / 8);
      const bool is_slot =
          alloc_slot ? slot == *alloc_slot : slot >= first_alloc_slot && slot < least_heap_methods;
      return operand.is_memory() && is_slot;
    });
  });
}

// Every allocation helper of vm/gchelpers.cpp begins by storing its first argument, the type, in the
// current Thread (SetTypeHandleOnThreadForAlloc). It then uses the heap, or calls a function that does.
std::optional<TracedValue> find_type_being_allocated(const CodeIndex& code,
                                                     const std::vector<uint64_t>& globals,
                                                     std::optional<size_t> alloc_slot) {
  std::vector<uint64_t> ways_to_heap = globals;
  for (const uint64_t global : globals)
    std::ranges::copy(code.pointers_to(global), std::back_inserter(ways_to_heap));
  std::set<Function> users;
  for (const CodeReference& reference : code.references_to(ways_to_heap)) users.insert(reference.function);
  if (const auto field = field_most_often_given_first_argument(code, users)) return field;

  std::vector<uint64_t> allocators;
  for (const Function& function : users) {
    if (may_call_alloc(code, function, alloc_slot)) allocators.push_back(function.start);
  }
  for (const CodeReference& reference : code.references_to(allocators)) users.insert(reference.function);
  return field_most_often_given_first_argument(code, users);
}

}  // namespace

GcHeap::GcHeap(const Runtime& runtime) : runtime_(runtime), standalone_(find_standalone_gc(runtime)) {
  for (const auto& [table, globals] : tables_of_global_objects(runtime)) {
    std::vector<uint64_t> methods = method_table(table - module().bias());
    if (methods.size() < least_heap_methods) continue;
    for (size_t slot = first_alloc_slot; slot < least_heap_methods && !is_withheld("heap"); ++slot) {
      const auto function = module().code().function_at(methods[slot]);
      if (!function || function->start != methods[slot] ||
          !module().code().once(bumps_allocation_context, *function))
        continue;
      globals_ = globals;
      methods_ = std::move(methods);
      alloc_slot_ = slot;
      return;
    }
    // Without Alloc to tell them apart, any of the few objects with so many methods may be the heap.
    globals_.insert(globals_.end(), globals.begin(), globals.end());
  }
}

std::vector<uint64_t> GcHeap::method_table(uint64_t address) const {
  std::vector<uint64_t> methods;
  while (methods.size() < least_heap_methods) {
    const auto method = module().code().pointer_at(address + 8 * methods.size());
    if (!method || !module().file().code_file_offset(*method)) break;
    methods.push_back(*method);
  }
  return methods;
}

std::optional<Function> GcHeap::alloc_method() const {
  return alloc_slot_ ? module().code().function_at(methods_[*alloc_slot_]) : std::nullopt;
}

std::vector<Function> GcHeap::methods_before_alloc() const {
  std::vector<Function> functions;
  for (size_t slot = alloc_slot_.value_or(0); slot-- > 0;) {
    functions.push_back(module().code().function_at(methods_[slot]).value_or(Function()));
  }
  return functions;
}

std::optional<LargeObjectSite> GcHeap::large_object_site() const {
  const auto alloc = alloc_method();
  if (!alloc || is_withheld("large-objects")) return std::nullopt;
  const TracedValue flags = TracedValue::on_entry(arch::argument(3));
  std::optional<uint64_t> address;
  std::optional<LargeObjectSite> site;
  std::optional<uint64_t> test_end;
  trace_values(module().code(), *alloc, [&](const Instruction& instruction, const MachineState& state) {
    if (instruction.operation == Operation::Test && state.value_of(instruction.operands[0]) == flags &&
        instruction.operands[1].is_immediate(large_heap_flag | pinned_heap_flag)) {
      test_end = instruction.end();
    }
    if (address || test_end != instruction.address) return;
    // The state at the branch holds on both of its ways.
    if (instruction.condition == Condition::Equal) address = instruction.end();
    if (instruction.condition == Condition::NotEqual) address = instruction.target();
    const auto size_register = register_holding(state, TracedValue::on_entry(arch::argument(2)));
    const auto flags_register = register_holding(state, flags);
    if (address && size_register && flags_register) site = {*address, *size_register, *flags_register};
  });
  // A place that other jumps lead to, such as the head of a retry loop, could see an object twice.
  const auto jumps_there = [&](const Instruction& jump) {
    return jump.target() == address && jump.address != test_end;
  };
  return std::ranges::any_of(module().code().instructions(*alloc), jumps_there) ? std::nullopt : site;
}

std::optional<TracedValue> GcHeap::type_being_allocated() const {
  return is_withheld("type") ? std::nullopt
                             : runtime_.code().once(find_type_being_allocated, globals_, alloc_slot_);
}

}  // namespace clrprobe
