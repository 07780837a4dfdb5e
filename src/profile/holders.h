#pragma once

#include <string>
#include <vector>

#include "profile/profile.h"

namespace clrprobe {

// One of the places in a heap snapshot where much is retained.
struct Holder {
  std::vector<std::string> steps;  // From the root.
  std::string type;                // What makes up most of it, if one type does.
  Amount retained;                 // By the first step that is this holder's alone.
};

// Largest first; no two overlap.
std::vector<Holder> biggest_holders(const Profile& snapshot, size_t count);

// Tells paths of a snapshot as people read them: an event is one step, with the number of its handlers.
class PathTeller {
 public:
  explicit PathTeller(const Profile& snapshot);
  std::vector<std::string> steps(StackId path) const;

 private:
  const Profile& snapshot_;
  std::unordered_map<StackId, double> handlers_;
};

// "static Shop.Cache.Items → Dictionary<…>._entries → Profile.Blob"
std::string path_text(const std::vector<std::string>& steps);

}  // namespace clrprobe
