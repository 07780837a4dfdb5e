#include "profile/ownership.h"

#include <algorithm>

#include "base/regex.h"

namespace clrprobe {

void mark_own_code(Profile& profile) {
  const ProfileInfo& info = profile.info;
  std::vector<Regex> patterns;
  patterns.reserve(info.mine.size());
  for (const std::string& text : info.mine) patterns.emplace_back(text, Regex::Syntax::PosixExtended);
  for (FrameId id = 0; id < profile.frame_count(); ++id) {
    const Frame& frame = profile.frame(id);
    const bool is_method = frame.kind == FrameKind::Application || frame.kind == FrameKind::Framework ||
                           (info.frame_kinds_guessed && frame.kind == FrameKind::Native);
    if (!is_method) continue;
    if (!patterns.empty()) {
      profile.mark_own(id, std::ranges::any_of(patterns, [&](const Regex& pattern) {
                         return pattern.matches_start_of(frame.module) ||
                                pattern.matches_start_of(frame.name);
                       }));
    } else if (frame.module == "FSharp.Core") {
      profile.mark_own(id, false);
    } else if (const auto known = info.assemblies.find(frame.module); known != info.assemblies.end()) {
      profile.mark_own(id, known->second.is_own);
    }
  }
}

bool has_own_code(const Profile& profile) {
  if (profile.info.frame_kinds_guessed && profile.info.mine.empty()) return false;
  std::vector<bool> holds_some(profile.stack_count());
  for (StackId stack = 1; stack < holds_some.size(); ++stack)
    holds_some[stack] = holds_some[profile.caller(stack)] || profile.frame(profile.leaf(stack)).is_own();
  return std::ranges::any_of(profile.samples(),
                             [&](const auto& sample) { return holds_some[sample.first.stack]; });
}

bool may_hold_own_code(const Frame& frame) {
  // Compiled regular expressions call nothing of the user's.
  const bool is_regex = frame.name.starts_with("Regex") && frame.name.find_first_of("0123456789") == 5;
  return frame.kind == FrameKind::Dynamic && !is_regex;
}

}  // namespace clrprobe
