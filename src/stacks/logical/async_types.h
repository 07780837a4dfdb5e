#pragma once

#include <set>
#include <unordered_map>

#include "bpf/shared.h"
#include "symbols/symbolizer.h"

namespace clrprobe {

// What an object is to a chain of awaiters.
struct AsyncType {
  enum class Sort : uint8_t {
    Other,
    Link,  // It only leads on, as a delegate does.
    Task,
    Box,      // It holds an async method's state machine.
    Machine,  // A struct lies in its box, and is no hop.
    RuntimeAsyncTask,
    Protocol,  // Kestrel's state of a connection or a stream.
    Endpoint,
    Pattern,
    BlockedThread,
    Sentinel,     // The mark of a task that has completed.
    Collectible,  // Its MethodTable may stand for another type by now.
  };

  bool leads_on() const { return rule.next != 0 || rule.state != 0; }

  Sort sort = Sort::Other;
  HopRule rule{};
  uint64_t machine = 0;         // Of a Box or a Machine: the canonical MethodTable of the state machine.
  uint16_t machine_offset = 0;  // In a Box: where a struct's fields begin.
  bool is_inherited = false;
};

// Tells that from the names of a type and its fields, so no offset belongs to a version.
class AsyncTypes {
 public:
  explicit AsyncTypes(Symbolizer& symbolizer) : symbolizer_(symbolizer) {}

  AsyncType of(uint64_t table) { return of(table, 0); }
  // After a walk of all code, whose types are mostly never met again.
  void forget_plain_types();
  // Those of the types that were asked about.
  const std::set<uint64_t>& modules() const { return modules_; }

 private:
  AsyncType of(uint64_t table, size_t depth);
  AsyncType read(uint64_t table, size_t depth);
  AsyncType read_box(ManagedState& state, uint64_t table, uint64_t machine, uint16_t next, size_t depth);

  Symbolizer& symbolizer_;
  std::unordered_map<uint64_t, AsyncType> known_;
  std::set<uint64_t> modules_;
};

// From the start of an object, or of a boxed struct. 0 if there is no such field, or it lies too far in.
uint16_t short_field_offset(ManagedState& state, uint64_t table, std::string_view name);

// A struct's own fields are counted without the MethodTable that a box has.
inline constexpr uint16_t boxed_header_bytes = 8;
inline constexpr std::string_view builder_field = "<>t__builder";
inline constexpr std::string_view machine_state_field = "<>1__state";
inline constexpr std::string_view machine_this_field = "<>4__this";

bool is_struct(ManagedState& state, uint64_t table);
// HttpProtocol.ProcessRequests and its caller, by a frame's name.
bool is_request_loop(std::string_view method_name);

}  // namespace clrprobe
