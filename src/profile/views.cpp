#include "profile/views.h"

#include <algorithm>
#include "profile/markers.h"

namespace clrprobe {

// As an index of reach_figures.
static size_t reach_of(const StackTable& table, StackId stack) {
  constexpr std::array<std::string_view, 7> breaks = {callback_awaiter_marker,
                                                      collectible_awaiter_marker,
                                                      completed_task_marker,
                                                      unread_awaiters_marker,
                                                      "[cut]",
                                                      "[incomplete]",
                                                      unseen_marker};
  for (; stack != empty_stack; stack = table.caller(stack)) {
    const Frame& frame = table.frame(table.leaf(stack));
    if (frame.kind == FrameKind::Endpoint) return 0;
    if (frame.kind != FrameKind::Marker || !frame.is_in(Stacks::Logical)) continue;
    if (frame.name == unawaited_marker) return 2;
    if (std::ranges::count(breaks, frame.name) > 0) return 3;
  }
  return 1;
}

void measure_reach(const StackTable& table, const Samples& samples, ProfileInfo& info) {
  std::array<double, reach_figures.size()> values{};
  for (const auto& [key, amount] : samples) values[reach_of(table, key.stack)] += amount.value;
  for (size_t i = 0; i < values.size(); ++i) info.figures[reach_figures[i]] = std::round(values[i]);
}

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

Profile without_lines(const Profile& profile) {
  Profile result;
  result.info = profile.info;
  const std::vector<StackId> stacks = result.copy_stacks(profile, [&](Frame frame) {
    frame.file.clear();
    frame.line = 0;
    return result.intern(frame);
  });
  for (const auto* sample : profile.ordered_samples()) {
    const auto& [key, amount] = *sample;
    result.add({stacks[key.stack], result.intern(profile.thread(key.thread)), key.heap,
                result.intern(profile.labels(key.labels))},
               amount);
  }
  return result;
}

bool has_endpoints(const Profile& profile) {
  return std::ranges::any_of(profile.samples(), [&](const auto& sample) {
    return profile.labels(sample.first.labels).contains(endpoint_label);
  });
}

}  // namespace clrprobe
