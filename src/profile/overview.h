#pragma once

#include <map>
#include <optional>

#include "profile/pause_statistics.h"
#include "profile/profile.h"

namespace clrprobe {

// A reading of a process's own counters.
struct Vitals {
  uint64_t time_ns = 0;
  uint64_t cpu_ns = 0;
  double cores = 0;  // That it may use: by its cgroup, or else by its affinity.
  bool has_cpu_quota = false;
  uint64_t periods = 0;
  uint64_t throttled_periods = 0;
  uint64_t resident_bytes = 0;
  uint64_t memory_limit_bytes = 0;  // 0: none.
  uint64_t group_bytes = 0;         // What counts against that.
  uint64_t heap_bytes = 0;          // These two are 0 where the heap cannot be read.
  uint64_t old_heap_bytes = 0;
};

enum class Part : uint8_t { Cpu, Alloc, Leaks, NativeLeaks, Exceptions, Locks, Waits, InducedCollections };

// All kinds, recorded together.
struct Overview {
  // Null if it could not be recorded.
  const Profile* part(Part which) const { return parts.contains(which) ? &parts.at(which) : nullptr; }

  ProfileInfo info;
  Vitals first;
  Vitals last;
  PauseStatistics pauses;
  uint64_t induced_collections = 0;
  uint64_t large_object_collections = 0;
  std::map<Part, Profile> parts;
};

}  // namespace clrprobe
