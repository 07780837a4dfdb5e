#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "binary/code_index.h"

namespace clrprobe {

inline constexpr std::string_view public_provider = "DotNETRuntime";

// One LTTng tracepoint of the runtime. Addresses are the file's.
struct RuntimeEvent {
  std::string provider;  // "DotNETRuntime", "DotNETRuntimePrivate", ...
  std::string name;      // "GCStart_V2"
  // FireEtXplat<name>, which takes the payload as its arguments; 0 if the linker dropped it.
  uint64_t fire = 0;
  std::vector<CodeReference> calls;  // Of that function, tail calls too.

  // The name without "_V2".
  std::string_view family() const;
  int version() const;
};

// The runtime's events, found through the tracepoint records that LTTng-UST leaves even in a stripped file.
class EventCatalogue {
 public:
  explicit EventCatalogue(const CodeIndex& code);
  // The one that all users of this file share.
  static const EventCatalogue& of(const CodeIndex& code);

  // By provider and name.
  const std::vector<RuntimeEvent>& events() const { return events_; }
  // The highest version of a public event that the runtime's code calls, or null.
  const RuntimeEvent* newest_called(std::string_view family) const;

 private:
  std::vector<RuntimeEvent> events_;
};

}  // namespace clrprobe
