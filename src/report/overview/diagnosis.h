#pragma once

#include <string>
#include <vector>

#include "profile/overview.h"
#include "profile/own_code.h"

namespace clrprobe {

// What an overview has found. All of it is printable.
struct Problem {
  std::string_view id;  // For scripts: "pool_starved".
  std::string title;
  Place place;  // Its method is empty if there is none.
  std::vector<std::string> details;
  std::string next;  // The arguments of the next command.
};

struct Diagnosis {
  std::vector<Problem> problems;  // Worst first.
  std::vector<std::string_view> fine;
  std::vector<std::string_view> unknown;  // What could not be checked.
};

Diagnosis diagnose(const Overview& overview);

// The rates that the vital signs and the checks share.
double seconds_of(const Overview& overview);
double cores_used(const Overview& overview);
double throttled_share(const Overview& overview);
double paused_share(const Overview& overview);
double per_second(const Profile& profile, double value);

}  // namespace clrprobe
