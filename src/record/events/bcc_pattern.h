#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "runtime/events/event_index.h"
#include "symbols/target.h"

namespace clrprobe {

// LIB:FUNC, p:LIB:FUNC or u:LIB:PROBE, as BCC's tools read them.
struct BccPattern {
  // Throws a usage error for a kernel probe or a bad regular expression.
  BccPattern(const std::string& text, bool is_regex);

  // Whether the library is libcoreclr.so, by any spelling or path.
  bool means_runtime() const;

  std::string library;
  std::string name;
  bool is_usdt = false;
  std::function<bool(std::string_view)> matches;
};

// Whether `library` is the mapping's path, its file's name, or that name without "lib" and ".so.6".
bool names_library(std::string_view library, std::string_view mapped_path);

// What a pattern means in one process.
struct MatchedSites {
  std::unique_ptr<ElfModule> other_module;  // Null if the library is the runtime.
  const ElfModule* module = nullptr;
  std::unique_ptr<EventIndex> index;
  EventPlan events;
  std::vector<uint64_t> functions;

  size_t count() const;
};

// Throws if the library is not mapped, if nothing matches, or if nothing that matches can fire.
MatchedSites match_sites(const Target& target, const BccPattern& pattern, bool enable_events);

}  // namespace clrprobe
