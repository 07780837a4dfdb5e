#pragma once

#include "profile/wait_rows.h"
#include "report/findings.h"

namespace clrprobe {

// "86 workers, 84 blocked, 427 queued, +4 threads/s"
std::string describe_pool(const ProfileInfo& info);

std::vector<Findings> wait_findings(const Profile& profile, size_t rows);

}  // namespace clrprobe
