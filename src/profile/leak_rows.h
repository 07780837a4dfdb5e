#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"

namespace clrprobe {

// What is alive of one stack's allocations.
struct Leak {
  StackId stack = empty_stack;
  std::string type;
  std::string made_at;      // The innermost of the user's own methods, or else the innermost.
  std::string held_by;      // Of most of its bytes; empty if that is not known.
  bool is_examined = true;  // A collection has found it alive.
  Amount amount;
  double age_ns = 0;  // On average.
  double per_second = 0;
};

// Largest first, and those that are not examined last; at most `count` of each, or all for 0.
std::vector<Leak> leaks_of(const Profile& profile, size_t count);

}  // namespace clrprobe
