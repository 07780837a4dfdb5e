#pragma once

#include "profile/profile.h"
#include "report/files/sink.h"

namespace clrprobe {

struct BccLayout {
  bool folded = false;
  bool timestamp = false;
  bool per_process = false;
  bool kernel_only = false;
  bool user_only = false;
  bool delimited = false;
};

// One interval, as BCC's stackcount prints it. A probe in user space has no kernel stack, so that part is
// always empty.
void write_bcc_interval(const Profile& profile, const BccLayout& layout, Sink& out);

}  // namespace clrprobe
