#pragma once

#include <string>
#include <vector>

#include "profile/comparison.h"
#include "profile/foreground.h"

namespace clrprobe {

struct Fact {
  std::string name;
  std::string text;
  bool is_warning = false;
};

// What every report for people starts with. All of it is printable.
struct Heading {
  std::string title;
  std::vector<Fact> facts;
};

Heading heading_of(const Profile& profile);
// It also says what was set aside.
Heading heading_of(const Foreground& foreground);
// Only the title, the runtime and the time.
Heading heading_of(const ProfileInfo& info, const std::string& subject);
Heading heading_of(const Comparison& comparison);

// What may make a comparison mislead, beyond each recording's own notes.
std::vector<std::string> caveats_of(const Comparison& comparison);

// A rate or a total, whichever is compared.
std::string format_compared(const Comparison& comparison, double value);
// "+12.5%", "new", "gone".
std::string format_growth(const Change& change);

}  // namespace clrprobe
