#pragma once

#include <optional>
#include <string>

#include "profile/stack_table.h"

namespace clrprobe {

// What a sleeping thread blocks on: "Task.Result", "SemaphoreSlim.Wait". `is_in_monitor`: it is in the
// runtime's own wait for a lock.
std::string blocking_call_of(const StackTable& table, StackId stack, bool is_in_monitor);

// What an async method awaits: the library's method, or failing that what the awaited object's type means.
std::string awaited_call_of(const StackTable& table, StackId stack, const std::string& awaited_type);

// The host waits for its end for as long as it runs.
bool waits_for_shutdown(const StackTable& table, StackId stack);

}  // namespace clrprobe
