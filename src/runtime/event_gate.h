#pragma once

#include <optional>

#include "binary/value_flow.h"

namespace clrprobe {

// A call of a virtual method of the GC's event sink, IGCToCLREventSink (gc/gcinterface.ee.h).
struct SinkCall {
  int64_t slot = 0;  // The method's offset in the table.
  MachineState state;
};

// From a test of the GC's enabled level, follows the path on which the level is high enough and the keyword
// set, to the call that they guard.
std::optional<SinkCall> call_behind_gate(const CodeIndex& code, uint64_t address, MachineState state);

}  // namespace clrprobe
