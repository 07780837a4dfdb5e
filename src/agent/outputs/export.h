#pragma once

#include <string>

#include "profile/profile.h"

namespace clrprobe {

// A profile as it leaves the machine.
struct Export {
  ProfileKind kind = ProfileKind::Cpu;
  uint64_t start_unix_ns = 0;
  uint64_t duration_ns = 0;
  Labels labels;  // Of its process.
  std::string pprof;
};

// Logical stacks by endpoint and by nothing else, since a server makes a series of each label. Past a limit
// the lightest stacks are summed as "[other]".
Profile reduced_for_export(const Profile& profile);

Export export_of(const Profile& profile, Labels labels);

}  // namespace clrprobe
