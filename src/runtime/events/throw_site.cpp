// ETW::ExceptionLog::ExceptionThrown(frame, is_rethrown, is_new), in vm/eventtrace.cpp, is the one caller of
// the event. It returns at once unless one of its flags is set, then tests the gate, and only then fetches
// the exception. We probe between the two tests, and fetch the exception the way that it would have.

#include "runtime/events/throw_site.h"

#include <algorithm>

#include "binary/value_flow.h"
#include "runtime/entry_points.h"
#include "runtime/withheld.h"

namespace clrprobe {
namespace {

constexpr int64_t string_characters_offset = 12;

// Exception._message, in vm/object.h. 2.1 has one more field before it.
int64_t exception_message_offset(const RuntimeVersion& version) {
  return version.major == 2 ? 0x18 : 0x10;
}

std::optional<uint64_t> site_after_flag_test(const CodeIndex& code, const Function& function) {
  const TracedValue is_rethrown = TracedValue::on_entry(arch::argument(1));
  const TracedValue is_new = TracedValue::on_entry(arch::argument(2));
  MachineState state(code);
  bool flags_combined = false;
  for (const Instruction& instruction : code.instructions(function)) {
    if (instruction.operation == Operation::Branch) {
      if (flags_combined && instruction.condition == Condition::Equal) return instruction.end();
      if (flags_combined && instruction.condition == Condition::NotEqual) return instruction.target();
      break;
    }
    if (instruction.operation == Operation::Or) {
      const TracedValue left = state.value_of(instruction.operands[0]);
      const TracedValue right = state.value_of(instruction.operands[1]);
      flags_combined = (left == is_new && right == is_rethrown) || (left == is_rethrown && right == is_new);
    }
    state.execute(instruction);
  }
  return std::nullopt;
}

// ThreadExceptionState::GetThrowable, in vm/exstate.cpp, loads the tracker and then the object: through a
// handle before 11.
std::optional<TracedValue> throwable_loaded_by(const CodeIndex& code, uint64_t address) {
  const auto function = code.function_at(address);
  if (!function || function->start != address || function->end - address > 128) return std::nullopt;
  std::optional<TracedValue> throwable;
  trace_values(code, *function, [&](const Instruction& instruction, const MachineState& state) {
    if (instruction.operation != Operation::Move) return;
    const TracedValue value = state.value_of(instruction.operands[1]);
    if (value.origin == TracedValue::Origin::EntryRegister &&
        value.source == static_cast<uint64_t>(arch::argument(0)) &&
        (value.load_count == 2 || (value.load_count == 3 && value.loads[2] == 0)) &&
        value.load_count > (throwable ? throwable->load_count : 0)) {
      throwable = value;
    }
  });
  return throwable;
}

std::optional<ValueSource> find_throwable(const CodeIndex& code, const Function& function) {
  std::optional<ValueSource> source;
  trace_values(code, function, [&](const Instruction& instruction, const MachineState& state) {
    const TracedValue& argument = state[arch::argument(0)];
    const bool is_inside_thread = (argument.origin == TracedValue::Origin::ThreadVariable ||
                                   argument.origin == TracedValue::Origin::ThreadPointer) &&
                                  argument.load_count == 1 && argument.offset > 0;
    if (source || instruction.operation != Operation::Call || !is_inside_thread) return;
    if (const auto throwable = throwable_loaded_by(code, instruction.target().value_or(0))) {
      source = ValueSource{argument};
      for (size_t i = 0; i < throwable->load_count; ++i) source = source->load(throwable->loads[i]);
    }
  });
  return source;
}

// From 9, SfiInit in vm/exceptionhandling.cpp calls the function once for each dispatch. It never sets
// is_rethrown, so a rethrow comes with no flag and fires no event. The older dispatcher, which 9 can still be
// told to use, calls it for every frame.
std::vector<uint64_t> returns_to_dispatchers(const CodeIndex& code, const Function& reporter) {
  std::vector<uint64_t> addresses;
  for (const CodeReference& call : code.references_to(reporter.start)) {
    trace_values(code, call.function, [&](const Instruction& instruction, const MachineState& state) {
      if (instruction.address == call.instruction.address &&
          state[arch::argument(1)] == TracedValue::constant(0))
        addresses.push_back(instruction.end());
    });
  }
  return addresses;
}

}  // namespace

std::optional<EventSite> find_throw_site(const Runtime& runtime, const EventCatalogue& catalogue) {
  const RuntimeEvent* event = catalogue.newest_called("ExceptionThrown");
  if (!event || is_withheld("throw")) return std::nullopt;
  for (const CodeReference& call : event->calls) {
    const auto site = runtime.code().once(site_after_flag_test, call.function);
    const auto throwable = site ? runtime.code().once(find_throwable, call.function) : std::nullopt;
    if (!site || !throwable) continue;
    const ValueSource message =
        throwable->load(exception_message_offset(runtime.version())).plus(string_characters_offset);
    return EventSite{&runtime.module(),
                     *site,
                     {{{"ExceptionType", FieldType::TypeHandle}, throwable->load(0)},
                      {{"ExceptionMessage", FieldType::Utf16}, message}}};
  }
  return std::nullopt;
}

bool ThrowCounter::is_throw(std::span<const uint64_t> values) const {
  return dispatchers.empty() || static_cast<uint32_t>(values[2] | values[3]) != 0 ||
         std::ranges::count(dispatchers, values[4]) > 0;
}

std::optional<ThrowCounter> find_throw_counter(const Runtime& runtime, const EventCatalogue& catalogue) {
  const auto site = find_throw_site(runtime, catalogue);
  const auto reporter = site ? runtime.code().function_at(site->address) : std::nullopt;
  if (!site || !reporter) return std::nullopt;
  ThrowCounter counter{*site, site->fields[1]};
  // Exception._stackTrace is the fourth field after _message.
  ValueSource stack_trace = counter.message.source;
  stack_trace.loads.back() += 4 * sizeof(uint64_t);
  stack_trace.offset = 0;
  counter.site.fields[ThrowCounter::stack_trace_field] = {{}, stack_trace};
  if (runtime.version().major >= 9)
    counter.dispatchers = runtime.code().once(returns_to_dispatchers, *reporter);
  for (uint64_t& address : counter.dispatchers) address += runtime.bias();
  if (counter.dispatchers.empty()) return counter;
  counter.site.address = reporter->start;
  for (const ValueSource& source : {ValueSource::in(arch::argument(1)), ValueSource::in(arch::argument(2)),
                                    ValueSource::return_address()}) {
    counter.site.fields.push_back({{}, source});
  }
  return counter;
}

std::optional<uint64_t> find_exception_count(const Runtime& runtime) {
  const auto getter = find_fcall(runtime.code(), "GetExceptionCount");
  if (!getter) return std::nullopt;
  std::optional<uint64_t> address;
  trace_values(runtime.code(), *getter, [&](const Instruction& instruction, const MachineState& state) {
    if (const auto global = state[arch::result].global();
        global && instruction.operation == Operation::Return)
      address = runtime.bias() + *global;
  });
  return address;
}

}  // namespace clrprobe
