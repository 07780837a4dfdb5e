#pragma once

#include <optional>
#include <vector>

#include "runtime/events/catalogue.h"

namespace clrprobe {

// A function of the runtime that blocks. Its exits are probed as instructions, since a return probe would
// replace a return address that the GC and the exception unwinder rely on.
struct WaitSites {
  uint64_t entry = 0;
  std::vector<uint64_t> exits;
};

// AwareLock::EnterEpilogHelper (vm/syncblk.cpp): where `lock` and Monitor.Enter sleep once spinning fails.
std::optional<WaitSites> find_monitor_wait(const CodeIndex& code, const EventCatalogue& catalogue);

// WaitHandle_WaitOneCore (vm/comwaithandle.cpp): where System.Threading.Lock sleeps, as every WaitHandle
// does.
std::optional<WaitSites> find_wait_handle_wait(const CodeIndex& code);

}  // namespace clrprobe
