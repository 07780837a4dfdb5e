#pragma once

#include <array>
#include <set>
#include <vector>

#include "record/recorder.h"

namespace clrprobe {

inline constexpr std::array usual_agent_kinds{ProfileKind::Cpu, ProfileKind::Alloc, ProfileKind::Exceptions,
                                              ProfileKind::Locks, ProfileKind::Gc};
inline constexpr std::array further_agent_kinds{ProfileKind::OffCpu, ProfileKind::Leaks};

// They share the budget, which is a part of one core for each target. Without one, every event is taken.
std::vector<Kind> agent_kinds(const std::set<ProfileKind>& wanted, std::optional<double> budget,
                              uint64_t hertz);

}  // namespace clrprobe
