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
      // The heap is made by `new`, and most globals are lists and tables that point at themselves.
      if (object % 8 != 0 || object - (runtime.bias() + section.address) < section.size) continue;
      const Mapping* home = find_mapping(mappings, object);
      if (!home || !home->writable || home->inode != 0) continue;
      if (const auto table = runtime.process().read<uint64_t>(object))
        globals_by_table[*table].push_back(section.address + offset);
    }
  }
  return globals_by_table;
}

bool is_thread_local(const TracedValue& value) {
  return value.origin == TracedValue::Origin::ThreadVariable ||
         value.origin == TracedValue::Origin::ThreadPointer;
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
      if (is_thread_local(field) && field.load_count == 1 &&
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

std::set<Function> users_of_heap(const CodeIndex& code, const std::vector<uint64_t>& globals) {
  std::vector<uint64_t> ways_to_heap = globals;
  for (const uint64_t global : globals)
    std::ranges::copy(code.pointers_to(global), std::back_inserter(ways_to_heap));
  std::set<Function> users;
  for (const CodeReference& reference : code.references_to(ways_to_heap)) users.insert(reference.function);
  return users;
}

// Every allocation helper of vm/gchelpers.cpp begins by storing its first argument, the type, in the
// current Thread (SetTypeHandleOnThreadForAlloc). It then uses the heap, or calls a function that does.
std::optional<TracedValue> find_type_being_allocated(const CodeIndex& code,
                                                     const std::vector<uint64_t>& globals,
                                                     std::optional<size_t> alloc_slot) {
  std::set<Function> users = code.once(users_of_heap, globals);
  if (const auto field = field_most_often_given_first_argument(code, users)) return field;

  std::vector<uint64_t> allocators;
  for (const Function& function : users) {
    if (may_call_alloc(code, function, alloc_slot)) allocators.push_back(function.start);
  }
  for (const CodeReference& reference : code.references_to(allocators)) users.insert(reference.function);
  return field_most_often_given_first_argument(code, users);
}

// The value if it is thread-local; if it is an argument of the function, what the callers pass there.
void add_votes(const CodeIndex& code, const Function& function, const TracedValue& value,
               std::vector<TracedValue>& votes) {
  constexpr size_t max_votes = 100;
  if (votes.size() >= max_votes) return;
  if (is_thread_local(value)) votes.push_back(value);
  if (value.origin != TracedValue::Origin::EntryRegister || value.load_count > 0) return;
  std::set<Function> callers;
  for (const CodeReference& reference : code.references_to(function.start))
    callers.insert(reference.function);
  for (const Function& caller : callers) {
    trace_values(code, caller, [&](const Instruction& call, const MachineState& state) {
      const TracedValue& passed = state[static_cast<Register>(value.source)];
      if (call.target() == function.start && is_thread_local(passed) && votes.size() < max_votes)
        votes.push_back(passed.plus(value.offset));
    });
  }
}

// The helpers pass the current thread's context to Alloc. A thread that ends passes it to FixAllocContext,
// some ten slots before Alloc, with nulls for the rest, and then clears it (Thread::OnThreadTerminate).
ThreadContexts find_thread_contexts(const CodeIndex& code, const std::vector<uint64_t>& globals,
                                    std::optional<size_t> alloc_slot) {
  constexpr uint64_t max_bytes_to_clearing = 48;
  constexpr size_t max_ends = 4;
  const int64_t first_slot = 8 * static_cast<int64_t>(alloc_slot.value_or(first_alloc_slot));
  const int64_t last_slot = 8 * static_cast<int64_t>(alloc_slot.value_or(least_heap_methods));
  std::vector<TracedValue> votes;
  std::set<uint64_t> ends;
  for (const Function& function : code.once(users_of_heap, globals)) {
    uint64_t fixed_at = 0;
    trace_values(code, function, [&](const Instruction& instruction, const MachineState& state) {
      const Operand& first = instruction.operands[0];
      if (fixed_at != 0 && instruction.address < fixed_at + max_bytes_to_clearing && first.is_memory() &&
          (first.size == 16 || (first.size == 8 && instruction.operands[1].is_immediate(0))) &&
          instruction.operation != Operation::Compare)
        ends.insert(function.start);
      if (instruction.operation != Operation::Call && instruction.operation != Operation::Jump) return;
      const auto slot = state.value_of(first).last_load();
      if (!slot || *slot > last_slot || *slot < first_slot - 8 * 16) return;
      const TracedValue& context = state[arch::argument(1)];
      if (*slot < last_slot && state[arch::argument(2)].as_constant() == 0 &&
          state[arch::argument(3)].as_constant() == 0 && !context.as_constant()) {
        fixed_at = instruction.end();
      } else if (*slot >= first_slot) {
        add_votes(code, function, context, votes);
      }
    });
  }
  ThreadContexts found;
  const auto support = [&votes](const TracedValue& vote) {
    return static_cast<size_t>(std::ranges::count(votes, vote));
  };
  if (const auto winner = std::ranges::max_element(votes, {}, support);
      winner != votes.end() && 2 * support(*winner) > votes.size())
    found.location = *winner;
  if (ends.size() <= max_ends) found.ends.assign(ends.begin(), ends.end());

  return found;
}

// A return has to be single-stepped. The stack protector's branch just before it, in builds that have one,
// does not.
std::pair<uint64_t, Register> exit_before(const CodeIndex& code, const std::vector<Instruction>& body,
                                          size_t last) {
  size_t first = last;
  while (first > 0 && body[first - 1].falls_through() && !body[first - 1].target() &&
         body[first - 1].operation != Operation::Call)
    --first;
  const auto leads_past = [&](const Instruction& jump) {
    return jump.target() >= body[first].address && jump.target() <= body[last].address;
  };
  MachineState state = MachineState::at_probe(code);
  for (size_t i = first; i < last; ++i) state.execute(body[i]);
  const auto source = static_cast<Register>(state[arch::result].source);
  if (first == 0 || body[first - 1].operation != Operation::Branch || std::ranges::any_of(body, leads_past) ||
      state[arch::result] != TracedValue::on_entry(source))
    return {body[last].address, arch::result};
  return {body[first - 1].address, source};
}

// It asks the heap for the condemned generation, and calls its first argument for each entry.
std::optional<uint64_t> find_weak_scan(const CodeIndex& code, const std::vector<uint64_t>& globals,
                                       size_t alloc_slot) {
  constexpr size_t condemned_generation_before_alloc = 16;
  std::vector<uint64_t> found;
  for (const Function& function : code.once(users_of_heap, globals)) {
    std::optional<int64_t> first_slot;
    bool calls_argument = false;
    trace_values(code, function, [&](const Instruction& instruction, const MachineState& state) {
      if (instruction.operation != Operation::Call || instruction.target()) return;
      const TracedValue callee = state.value_of(instruction.operands[0]);
      calls_argument |= callee == TracedValue::on_entry(arch::argument(1));
      if (!first_slot) first_slot = callee.last_load();
    });
    if (calls_argument && first_slot == 8 * (alloc_slot - condemned_generation_before_alloc))
      found.push_back(function.start);
  }
  return found.size() == 1 ? std::optional(found.front()) : std::nullopt;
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

std::optional<TracedValue> GcHeap::type_being_allocated() const {
  return is_withheld("type") ? std::nullopt
                             : runtime_.code().once(find_type_being_allocated, globals_, alloc_slot_);
}

ThreadContexts GcHeap::thread_contexts() const {
  ThreadContexts found = runtime_.code().once(find_thread_contexts, globals_, alloc_slot_);
  if (is_withheld("total")) found.location.reset();
  if (is_withheld("thread-end") || !found.location) found.ends.clear();
  return found;
}

std::optional<uint64_t> GcHeap::variable_read_by(size_t slots_before_alloc) const {
  const auto method =
      alloc_slot_ ? module().code().function_at(methods_[*alloc_slot_ - slots_before_alloc]) : std::nullopt;
  std::optional<uint64_t> variable;
  if (!method) return variable;
  trace_values(module().code(), *method, [&](const Instruction& instruction, const MachineState& state) {
    for (const Operand& operand : instruction.operands) {
      const bool is_read = operand.is_memory() && instruction.operation != Operation::LoadAddress &&
                           instruction.operation != Operation::NoOperation;
      if (const auto global = is_read && !variable ? state.value_of(operand).global() : std::nullopt)
        variable = *global + module().bias();
    }
  });
  return variable;
}

std::optional<uint64_t> GcHeap::weak_scan_function() const {
  return alloc_slot_ && !is_withheld("weak-scan")
             ? runtime_.code().once(find_weak_scan, globals_, *alloc_slot_)
             : std::nullopt;
}

std::vector<std::pair<uint64_t, Register>> GcHeap::alloc_exits() const {
  std::vector<std::pair<uint64_t, Register>> exits;
  const auto alloc = alloc_method();
  const std::vector<Instruction> body =
      alloc ? module().code().instructions(*alloc) : std::vector<Instruction>();
  for (size_t i = 0; i < body.size(); ++i) {
    if (body[i].operation == Operation::Return) exits.push_back(exit_before(module().code(), body, i));
  }
  return exits;
}

}  // namespace clrprobe
