#include "profile/views.h"

#include <algorithm>

namespace clrprobe {

bool has_two_views(const Profile& profile) {
  for (FrameId id = 0; id < profile.frame_count(); ++id) {
    if (profile.frame(id).only_in) return true;
  }
  return false;
}

Profile view_of(const Profile& profile, std::optional<Stacks> view) {
  Profile result;
  result.info = profile.info;
  std::vector<std::optional<FrameId>> copies(profile.frame_count());
  for (const auto* sample : profile.ordered_samples()) {
    const auto& [key, amount] = *sample;
    Labels labels = profile.labels(key.labels);
    StackId stack = empty_stack;
    for (const FrameId id : profile.frames_from_root(key.stack)) {
      const Frame& frame = profile.frame(id);
      if (frame.kind == FrameKind::Endpoint && frame.name.size() > 2)
        labels[endpoint_label] = frame.name.substr(1, frame.name.size() - 2);
      if (view && !frame.is_in(*view)) continue;
      std::optional<FrameId>& copy = copies[id];
      if (!copy) {
        Frame plain = frame;
        if (view) plain.only_in.reset();
        copy = result.intern(plain);
      }
      stack = result.push(stack, *copy);
    }
    result.add({stack, result.intern(profile.thread(key.thread)), key.heap, result.intern(labels)}, amount);
  }
  return result;
}

bool has_endpoints(const Profile& profile) {
  return std::ranges::any_of(profile.samples(), [&](const auto& sample) {
    return profile.labels(sample.first.labels).contains(endpoint_label);
  });
}

}  // namespace clrprobe
