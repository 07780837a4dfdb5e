#pragma once

#include <string>
#include <vector>

#include "base/regex.h"
#include "profile/profile.h"

namespace clrprobe {

// Patterns are POSIX extended regular expressions, searched for in each frame's label.
struct FilterOptions {
  std::vector<std::string> include;  // Keep the stacks that hold a match of any of these.
  std::vector<std::string> exclude;  // Drop the stacks that hold a match.
  std::vector<std::string> focus;    // As include, and the outermost match becomes the root.
  bool processes = false;            // Each stack gets its process as its root.
  bool threads = false;              // Each stack gets its thread as its root.
  bool fold_framework = false;       // Only the application's own methods stay.
};

class Filter {
 public:
  // Throws a usage Error for a pattern that does not compile.
  explicit Filter(FilterOptions options);

  bool changes_nothing() const;
  // A filter that drops samples adds a note on how much it kept.
  // Patterns see the frames of that view, and the endpoint. For people, a folded stack with no managed frame
  // reads "[runtime]" and not "[framework]".
  Profile apply(const Profile& profile, Stacks view = Stacks::Physical, bool is_for_people = false) const;
  // The options that drop samples, as they were typed.
  std::string describe() const;

 private:
  struct Pattern {
    uint8_t role;
    std::string text;
    Regex regex;
  };

  uint8_t matches_of(const Frame& frame, bool is_line_implied = false) const;

  FilterOptions options_;
  std::vector<Pattern> patterns_;
};

}  // namespace clrprobe
