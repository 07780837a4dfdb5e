#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace clrprobe {

struct NeededCapability {
  std::string_view name;     // "CAP_BPF"
  std::string_view purpose;  // "load BPF programs"
};

// Those that tracing another user's process takes and that `effective`, the CapEff mask of /proc/PID/status,
// neither has nor has a stronger substitute for.
std::vector<NeededCapability> missing_capabilities(uint64_t effective);

// From the text of /proc/PID/uid_map. Capabilities held in any other user namespace do not count for BPF.
bool is_initial_user_namespace(std::string_view uid_map);

}  // namespace clrprobe
