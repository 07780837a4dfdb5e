#include "process/privileges.h"

#include <linux/capability.h>

#include <array>

#include "base/text.h"

namespace clrprobe {

std::vector<NeededCapability> missing_capabilities(uint64_t effective) {
  struct Requirement {
    NeededCapability capability;
    int bit;
    int substitute_bit;
  };
  constexpr std::array<Requirement, 5> requirements = {{
      {{"CAP_BPF", "load BPF programs"}, CAP_BPF, CAP_SYS_ADMIN},
      {{"CAP_PERFMON", "attach probes"}, CAP_PERFMON, CAP_SYS_ADMIN},
      {{"CAP_CHECKPOINT_RESTORE", "open the files that a process has mapped"},
       CAP_CHECKPOINT_RESTORE,
       CAP_SYS_ADMIN},
      {{"CAP_SYS_PTRACE", "read the memory of another user's process"}, CAP_SYS_PTRACE, CAP_SYS_PTRACE},
      {{"CAP_DAC_READ_SEARCH", "open /proc/PID of another user's process"},
       CAP_DAC_READ_SEARCH,
       CAP_DAC_OVERRIDE},
  }};
  std::vector<NeededCapability> missing;
  for (const auto& [capability, bit, substitute_bit] : requirements) {
    if (((effective >> bit | effective >> substitute_bit) & 1) == 0) missing.push_back(capability);
  }
  return missing;
}

bool is_initial_user_namespace(std::string_view uid_map) {
  // A kernel without user namespaces has no such file.
  return uid_map.empty() ||
         split(trim(uid_map), ' ') == std::vector<std::string_view>{"0", "0", "4294967295"};
}

}  // namespace clrprobe
