#pragma once

#include <unistd.h>

#include <cstdlib>
#include <optional>

#include "base/text.h"

namespace clrprobe {

struct SudoCaller {
  uid_t uid = 0;
  gid_t gid = 0;
};

// The user who called sudo, if that is how this process became root.
inline std::optional<SudoCaller> sudo_caller() {
  const char* user = std::getenv("SUDO_UID");
  const char* group = std::getenv("SUDO_GID");
  if (geteuid() != 0 || !user) return std::nullopt;
  const auto uid = parse_unsigned(user);
  const auto gid = group ? parse_unsigned(group) : uid;
  if (!uid || !gid) return std::nullopt;
  return SudoCaller{static_cast<uid_t>(*uid), static_cast<gid_t>(*gid)};
}

}  // namespace clrprobe
