#pragma once

#include <functional>
#include <optional>

#include "profile/profile.h"
#include "runtime/gc/gc_addresses.h"
#include "symbols/target.h"

namespace clrprobe {

struct SnapshotOptions {
  bool pauses = false;
  bool wants_paths = true;
  // Addresses of objects to ask about. It is called between two collections.
  std::function<std::vector<uint64_t>()> read_watched_addresses = [] { return std::vector<uint64_t>(); };
};

struct Snapshot {
  Profile profile;
  std::optional<std::string> why_no_paths;  // Then the profile is of types alone, garbage included.

  struct Watched {
    bool is_found = false;
    std::optional<StackId> path;  // Nothing for garbage.
  };
  std::vector<Watched> watched;
};

// The bound of one walk of its heap.
uint64_t most_bytes_to_read(const Process& process);

// What is on the managed heap now, and what holds it.
Snapshot take_snapshot(const Target& target, const GcAddresses& gc, const SnapshotOptions& options);

}  // namespace clrprobe
