#pragma once

#include <optional>

#include "profile/profile.h"

namespace clrprobe {

// A profile without the samples that would mislead a person who meets them first: an exception's rethrows,
// and a main thread that waits for the program's end. They are set aside, unless nothing else would be left.
class Foreground {
 public:
  // The profile must outlive it.
  explicit Foreground(const Profile& whole, bool keeps_main_thread = false);

  const Profile& shown() const { return shown_ ? *shown_ : whole_; }
  // Null if nothing was.
  const Profile* set_aside() const { return set_aside_ ? &*set_aside_ : nullptr; }

 private:
  const Profile& whole_;
  std::optional<Profile> shown_;
  std::optional<Profile> set_aside_;
};

// The share of the process's CPU time that went to compiling methods, if that is enough to mislead.
std::optional<double> large_jit_share(const Profile& profile);

}  // namespace clrprobe
