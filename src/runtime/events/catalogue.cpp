#include "runtime/events/catalogue.h"

#include <algorithm>
#include <map>
#include <set>

#include <memory>
#include "base/text.h"

namespace clrprobe {
namespace {

constexpr size_t max_tracepoints = 4096;
constexpr size_t max_tracepoint_name = 256;

struct TracepointRecord {
  RuntimeEvent event;
  uint64_t address = 0;
  uint64_t state = 0;  // Followed, 8 bytes on, by the list of attached probes.
};

std::string_view tracepoint_name_at(const ElfFile& file, uint64_t address) {
  const std::string_view text = as_text(file.bytes_at(address)).substr(0, max_tracepoint_name);
  const auto* end = std::ranges::find_if_not(
      text, [](unsigned char c) { return std::isalnum(c) != 0 || c == '_' || c == ':'; });
  return end != text.end() && *end == '\0' ? std::string_view(text.begin(), end) : std::string_view();
}

// lttng/tracepoint-types.h. Up to 2.12 a record is {"provider:event", state, probes, ...}; from 2.13 it is
// {struct_size, "provider", "event", state, probes, ...}.
std::optional<TracepointRecord> record_named_by(const CodeIndex& code, const ElfRelocation& pointer) {
  if (!as_text(code.file().bytes_at(pointer.addend)).starts_with(public_provider)) return std::nullopt;
  const std::string_view name = tracepoint_name_at(code.file(), pointer.addend);
  if (const size_t colon = name.find(':'); colon != std::string_view::npos) {
    return TracepointRecord{{std::string(name.substr(0, colon)), std::string(name.substr(colon + 1))},
                            pointer.address,
                            pointer.address + 8};
  }
  const uint32_t struct_size = load<uint32_t>(code.file().bytes_at(pointer.address - 8), 0).value_or(0);
  const std::string_view event =
      tracepoint_name_at(code.file(), code.pointer_at(pointer.address + 8).value_or(0));
  if (name.empty() || event.empty() || struct_size < 40 || struct_size > 256) return std::nullopt;
  return TracepointRecord{{std::string(name), std::string(event)}, pointer.address - 8, pointer.address + 16};
}

std::vector<TracepointRecord> find_tracepoint_records(const CodeIndex& code) {
  const ElfSection text = code.file().section(".text").value_or(ElfSection());
  std::vector<TracepointRecord> records;
  for (const ElfRelocation& relocation : code.file().relocations()) {
    if (relocation.type != arch::relative_relocation || text.contains(relocation.addend)) continue;
    if (auto record = record_named_by(code, relocation)) records.push_back(std::move(*record));
    if (records.size() == max_tracepoints) break;
  }
  return records;
}

// Two functions use a record: EventXplatEnabled<Event> only reads it, FireEtXplat<Event> calls its probes.
void find_fire_functions(const CodeIndex& code, std::vector<TracepointRecord>& records) {
  std::map<uint64_t, RuntimeEvent*> owners;
  for (TracepointRecord& record : records) {
    for (const uint64_t field : {record.address, record.state, record.state + 8})
      owners[field] = &record.event;
  }
  const ElfSection got = code.file().section(".got").value_or(ElfSection());
  for (const ElfRelocation& relocation : code.file().relocations()) {
    if (!got.contains(relocation.address)) continue;
    if (const auto owner = owners.find(relocation.addend); owner != owners.end()) {
      owners[relocation.address] = owner->second;
    }
  }
  std::vector<uint64_t> addresses;
  addresses.reserve(owners.size());
  for (const auto& [address, event] : owners) addresses.push_back(address);

  std::map<Function, std::set<RuntimeEvent*>> users;
  for (const CodeReference& use : code.references_to(addresses))
    users[use.function].insert(owners[use.target]);
  for (const auto& [function, events] : users) {
    const auto calls_a_pointer = [](const Instruction& instruction) {
      return instruction.operation == Operation::Call && !instruction.target();
    };
    if (events.size() == 1 && std::ranges::any_of(code.instructions(function), calls_a_pointer)) {
      (*events.begin())->fire = function.start;
    }
  }
}

void find_fire_calls(const CodeIndex& code, std::vector<RuntimeEvent>& events) {
  std::map<uint64_t, RuntimeEvent*> by_function;
  std::vector<uint64_t> functions;
  for (RuntimeEvent& event : events) {
    if (event.fire != 0 && by_function.emplace(event.fire, &event).second) functions.push_back(event.fire);
  }
  for (const CodeReference& call : code.references_to(functions)) {
    if (call.function.start != call.target) by_function[call.target]->calls.push_back(call);
  }
}

}  // namespace

std::string_view RuntimeEvent::family() const {
  return std::string_view(name).substr(0, version() == 0 ? name.size() : name.rfind("_V"));
}

int RuntimeEvent::version() const {
  const size_t suffix = name.rfind("_V");
  if (suffix == std::string::npos || name.size() - suffix > 4) return 0;
  return static_cast<int>(parse_unsigned(std::string_view(name).substr(suffix + 2)).value_or(0));
}

EventCatalogue::EventCatalogue(const CodeIndex& code) {
  std::vector<TracepointRecord> records = find_tracepoint_records(code);
  find_fire_functions(code, records);
  for (TracepointRecord& record : records) events_.push_back(std::move(record.event));
  std::ranges::sort(events_, {},
                    [](const RuntimeEvent& event) { return std::tie(event.provider, event.name); });
  find_fire_calls(code, events_);
}

const EventCatalogue& EventCatalogue::of(const CodeIndex& code) {
  return *code.once(+[](const CodeIndex& file) { return std::make_shared<const EventCatalogue>(file); });
}

const RuntimeEvent* EventCatalogue::newest_called(std::string_view family) const {
  const RuntimeEvent* newest = nullptr;
  for (const RuntimeEvent& event : events_) {
    if (event.calls.empty() || event.provider != public_provider || event.family() != family) continue;
    if (!newest || event.version() > newest->version()) newest = &event;
  }
  return newest;
}

}  // namespace clrprobe
