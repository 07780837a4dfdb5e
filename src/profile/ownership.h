#pragma once

#include "profile/profile.h"

namespace clrprobe {

inline constexpr size_t max_mine_patterns = 16;

// Decides Frame::is_own() by the patterns of --mine, or else by what is known of the assemblies. Throws a
// usage Error for a pattern that is wrong.
void mark_own_code(Profile& profile);

// Whether any sample has a frame of it. Kinds that were guessed from names do not count.
bool has_own_code(const Profile& profile);

// The JIT inlines into generated code too, so a frame of it may be all that is left of the user's method.
bool may_hold_own_code(const Frame& frame);

}  // namespace clrprobe
