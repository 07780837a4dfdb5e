#pragma once

#include <memory>
#include <optional>
#include <vector>
#include "runtime/events/catalogue.h"
#include "runtime/runtime.h"

namespace clrprobe {

// Where a sleep begins and ends, in one module. Exits are probed as instructions, since a return probe would
// replace a return address that the GC and the exception unwinder rely on.
struct WaitSites {
  const ElfModule* module = nullptr;
  std::vector<uint64_t> entries;
  std::vector<uint64_t> exits;
};

// Every place where a thread can sleep for a lock once spinning has failed. A sleep can also end in an
// exception: by Thread.Interrupt, or from a SynchronizationContext.
struct LockSleeps {
  // Up to .NET 10: AwareLock::EnterEpilogHelper (vm/syncblk.cpp), for `lock`, Monitor.Enter and the return
  // from Monitor.Wait. One call is one contention.
  std::optional<WaitSites> monitor;
  // The offset of the count of those contentions in the runtime's Thread, from .NET Core 3.0.
  std::optional<int64_t> monitor_count_in_thread;
  // From 9: where System.Threading.Lock sleeps, as every WaitHandle does, by itself or through a
  // SynchronizationContext. From 11 Monitor is built on Lock.
  std::vector<WaitSites> wait_handles;
  std::unique_ptr<ElfModule> system_native;
};

// LockSleeps::monitor alone.
std::optional<WaitSites> find_monitor_wait(const Runtime& runtime, const EventCatalogue& catalogue);

// Nothing unless all that the version has are recognised.
std::optional<LockSleeps> find_lock_sleeps(const Runtime& runtime, const EventCatalogue& catalogue);

}  // namespace clrprobe
