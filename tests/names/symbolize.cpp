// Lets the integration tests see all that the Symbolizer makes of a process, not just what gets sampled.
//   symbolize PID types HANDLE...  per type: name, base size, component size, whether it is transient
//   symbolize PID calls ADDRESS... per address: the name of what a call to it reaches
//   symbolize PID moved HANDLE...  all methods and the types, named with the layout's hints made wrong
//   symbolize PID image HANDLE...  the memory that naming the types and a few bodies reads: a seed to fuzz
//   symbolize PID heap             the same for a snapshot of the heap
//   symbolize PID bodies N         per body: start, size, name, tier, instructions checked, offsets found
//   wrong
// The unwind rules of every Nth body, and of the Names scenario, are checked by following the stack pointer
// through the code itself.

#include <fmt/core.h>

#include <set>

#include "arch/instruction.h"
#include "base/error.h"
#include "base/text.h"
#include "fuzz/heap_image.h"
#include "fuzz/naming_image.h"
#include "runtime/runtime.h"
#include "symbols/symbolizer.h"

namespace clrprobe {
namespace {

struct Point {
  uint64_t address = 0;
  int32_t cfa_offset = 8;
  int32_t saved_frame_pointer = 0;
};

// False where the stack pointer can no longer be followed.
bool step(const Instruction& instruction, Point& point) {
  const auto& [destination, source] = instruction.operands;
  const bool is_frame_pointer = destination.is_register(Register::Rbp);
  if (instruction.operation == Operation::Push) {
    point.cfa_offset += 8;
    if (is_frame_pointer && point.saved_frame_pointer == 0) point.saved_frame_pointer = point.cfa_offset;
  } else if (instruction.operation == Operation::Pop) {
    point.cfa_offset -= 8;
    if (is_frame_pointer) point.saved_frame_pointer = 0;
  } else if (destination.is_register(Register::Rsp) && instruction.writes(Register::Rsp)) {
    if (source.kind != Operand::Kind::Immediate) return false;
    if (instruction.operation == Operation::Subtract) point.cfa_offset += static_cast<int32_t>(source.value);
    if (instruction.operation == Operation::Add) point.cfa_offset -= static_cast<int32_t>(source.value);
  }
  point.address = instruction.end();
  return true;
}

void print_body(const Process& process, Symbolizer& symbolizer, const CompiledBody& body, bool check_rules) {
  const std::vector<uint8_t> code = process.read_bytes(body.start, body.size);
  std::set<uint64_t> seen;
  std::string wrong;
  std::vector<Point> pending;
  // A body for on-stack replacement starts in the frame of the one that it replaces.
  const auto at_entry = symbolizer.rule_at({body.start});
  if (check_rules && at_entry)
    pending.push_back({body.start, at_entry->cfa_offset, at_entry->saved_frame_pointer});
  if (!at_entry) wrong = "+0";
  while (!pending.empty()) {
    Point point = pending.back();
    pending.pop_back();
    const uint64_t offset = point.address - body.start;
    if (offset >= code.size() || !seen.insert(offset).second) continue;
    const auto instruction = decode_instruction(Bytes(code).subspan(offset), point.address);
    const auto rule = symbolizer.rule_at({point.address});
    if (rule && rule->kind == UnwindRule::Kind::FromFramePointer) continue;
    if (rule !=
        UnwindRule{.cfa_offset = point.cfa_offset, .saved_frame_pointer = point.saved_frame_pointer}) {
      wrong += fmt::format("+{:x}", offset);
    }
    if (!instruction || !step(*instruction, point)) continue;
    // A funclet may follow a call that never returns.
    const bool is_call = instruction->operation == Operation::Call;
    if (is_call ? !symbolizer.code_at({point.address}).funclet : instruction->falls_through()) {
      pending.push_back(point);
    }
    if (is_call || !instruction->target()) continue;
    point.address = *instruction->target();
    pending.push_back(point);
  }
  fmt::print("{:x}\t{:x}\t{}\t{}\t{}\t{}\n", body.start, body.size, printable(body.frame.name),
             symbolizer.tier_of(body.start).value_or(""), seen.size(), wrong);
}

void print_with_moved_fields(const Runtime& runtime, const std::vector<uint64_t>& types) {
  RuntimeAnchors anchors = RuntimeAnchors::of(runtime);
  anchors.contract_descriptor.reset();
  RuntimeLayout layout = RuntimeLayout::of_version(anchors.major);
  for (uint32_t* hint : {&layout.module_name, &layout.importer_metadata, &layout.module_emitted,
                         &layout.module_ready_to_run, &layout.ready_to_run_entry_buckets}) {
    *hint += 24;
  }
  layout.module_base = RuntimeLayout::absent;
  std::string failure;
  const auto state = ManagedState::open(runtime.process(), anchors, layout, failure);
  if (!state) throw Error(failure);
  for (const uint64_t type : types) fmt::print("{}\n", name_type(*state, type).value_or(ResolvedType()).name);
  for (const uint64_t start : state->code.starts()) {
    const auto method = name_method(*state, state->code.body_at(start).value_or(CodeBody()).method);
    if (method) fmt::print("{}\n", method->frame.name);
  }
}

void print_image(const Runtime& runtime, Symbolizer& symbolizer, std::vector<uint64_t> addresses) {
  const std::vector<CompiledBody> bodies = symbolizer.compiled_bodies();
  for (size_t i = 0; i < bodies.size(); ++i) {
    const bool is_wanted =
        i % (bodies.size() / 4 + 1) == 0 || bodies[i].frame.name == "Scenarios.Names.Guarded";
    if (is_wanted) addresses.push_back(bodies[i].start + bodies[i].size / 2);
  }
  NamingImageHeader header{ImageAnchors::of(RuntimeAnchors::of(runtime))};
  std::copy_n(addresses.begin(), std::min(addresses.size(), header.addresses.size()),
              header.addresses.begin());
  fmt::print("{}", record_memory_image(runtime.process(), header, name_addresses));
}

void print_heap_image(const Runtime& runtime) {
  const HeapImageHeader header{ImageAnchors::of(RuntimeAnchors::of(runtime)), find_gc_addresses(runtime)};
  fmt::print("{}", record_memory_image(runtime.process(), header, trace_heap));
}

void print_all(const std::vector<std::string>& words) {
  const Process process(std::stoi(words.at(1)));
  const std::string& mode = words.at(2);
  std::vector<uint64_t> numbers;
  for (const std::string& word : std::span(words).subspan(3)) numbers.push_back(std::stoull(word));
  const auto runtime = Runtime::find(process);
  if (!runtime) Runtime::refuse(process);
  Symbolizer symbolizer(process, runtime.get(), {});
  if (mode == "moved") return print_with_moved_fields(*runtime, numbers);
  if (mode == "heap") return print_heap_image(*runtime);
  if (mode == "image") return print_image(*runtime, symbolizer, numbers);
  for (const uint64_t number : numbers) {
    if (mode == "types") {
      const ResolvedType type = symbolizer.type_of(number).value_or(ResolvedType());
      fmt::print("{}\t{}\t{}\t{}\n", type.name, type.base_size, type.component_size, type.transient);
    } else if (mode == "calls") {
      fmt::print("{}\n", symbolizer.call_target_name(number).value_or(""));
    } else {
      uint64_t count = 0;
      for (const CompiledBody& body : symbolizer.compiled_bodies()) {
        const bool is_chosen = ++count % number == 0 || body.frame.name.starts_with("Scenarios.Names.");
        print_body(process, symbolizer, body, is_chosen);
      }
    }
  }
}

}  // namespace
}  // namespace clrprobe

int main(int argc, char** argv) try {
  clrprobe::print_all({argv, argv + argc});
} catch (const std::exception& error) {
  clrprobe::notify(error.what());
  return 1;
}
