#pragma once

#include <vector>
#include "profile/profile.h"

namespace clrprobe {

// One profile of several processes over the same time. Each sample is labelled with its process, and the
// first process gives the whole its name.
Profile merge_processes(std::vector<Profile> parts);

// How many processes have samples in it.
size_t count_processes(const Profile& profile);

Quality& operator+=(Quality& sum, const Quality& more);

}  // namespace clrprobe
