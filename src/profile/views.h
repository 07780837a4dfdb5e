#pragma once

#include <array>

#include "profile/profile.h"

namespace clrprobe {

inline constexpr std::array<std::string_view, 2> stacks_names{"physical", "logical"};
// "GET /orders/{id}"
inline constexpr const char* endpoint_label = "endpoint";
// The values whose logical stacks reach an endpoint, reach another root, end at a task that nothing awaits,
// or break.
inline constexpr std::array reach_figures{"endpoint_value", "rooted_value", "unawaited_value",
                                          "broken_value"};
void measure_reach(const StackTable& table, const Samples& samples, ProfileInfo& info);

inline bool has_logical_stacks(const ProfileInfo& info) {
  return info.figures.contains(reach_figures[0]);
}
// Whether view_of() would change anything.
bool has_two_views(const Profile& profile);
// With the frames of one view, or of both. In either case each sample of a request has its endpoint as a
// label.
Profile view_of(const Profile& profile, std::optional<Stacks> view);
Profile without_lines(const Profile& profile);

bool has_endpoints(const Profile& profile);

}  // namespace clrprobe
