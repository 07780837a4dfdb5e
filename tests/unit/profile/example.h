#pragma once

#include <map>
#include <string>

#include "base/text.h"
#include "profile/profile.h"

namespace clrprobe {

// "App.Main;System.String.Concat;~memcpy;=System.String": "=" marks a type, "~" native code.
inline StackId stack_of(Profile& profile, std::string_view folded) {
  StackId stack = empty_stack;
  for (std::string_view name : split(folded, ';')) {
    FrameKind kind = name.starts_with("System.") ? FrameKind::Framework : FrameKind::Application;
    if (name[0] == '[') kind = FrameKind::Marker;
    if (name[0] == '=' || name[0] == '~') {
      kind = name[0] == '=' ? FrameKind::Type : FrameKind::Native;
      name.remove_prefix(1);
    }
    stack = profile.push(stack, profile.intern(Frame{std::string(name), kind}));
  }
  return stack;
}

inline Profile profile_of(std::initializer_list<std::pair<std::string_view, double>> stacks,
                          double seconds = 0) {
  Profile profile;
  profile.info.duration_ns = static_cast<uint64_t>(seconds * 1e9);
  for (const auto& [folded, value] : stacks) profile.add({stack_of(profile, folded)}, {value, 1});
  return profile;
}

using StackValues = std::map<std::string, double>;

inline StackValues values_of(const Profile& profile) {
  StackValues values;
  for (const auto& [key, amount] : profile.samples()) {
    std::string folded;
    for (const FrameId frame : profile.frames_from_root(key.stack)) {
      folded += (folded.empty() ? "" : ";") + frame_label(profile.frame(frame));
    }
    values[folded] += amount.value;
  }
  return values;
}

}  // namespace clrprobe
