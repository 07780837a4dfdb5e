#include "profile/summary.h"

#include <algorithm>
#include <string_view>
#include "base/text.h"
#include "profile/views.h"

namespace clrprobe {

Summary::Summary(const Profile& profile) : profile_(profile) {
  labels_.reserve(profile.frame_count());
  std::unordered_map<std::string_view, FrameId> first;
  std::unordered_map<std::string, FrameId> methods;
  for (FrameId id = 0; id < profile.frame_count(); ++id) {
    labels_.push_back(frame_label(profile.frame(id)));
    first_with_label_.push_back(first.try_emplace(labels_.back(), id).first->second);
    first_with_method_.push_back(methods.try_emplace(method_label(profile.frame(id)), id).first->second);
  }
  std::unordered_map<std::string, LabelsId> processes;
  for (LabelsId id = 0; id < profile.labels_count(); ++id) {
    const auto& [process, first_id] = *processes.try_emplace(profile.process_label(id), id).first;
    first_with_process_.push_back(process.empty() ? std::nullopt : std::optional(first_id));
  }
  std::unordered_map<std::string, LabelsId> endpoints;
  for (LabelsId id = 0, count = has_endpoints(profile) ? profile.labels_count() : 0; id < count; ++id)
    first_with_endpoint_.push_back(
        endpoints.try_emplace(row_label(Grouping::Endpoint, id), id).first->second);
}

std::optional<FrameId> Summary::type_of(StackId stack) const {
  if (stack == empty_stack || profile_.frame(profile_.leaf(stack)).kind != FrameKind::Type)
    return std::nullopt;
  return first_with_label_[profile_.leaf(stack)];
}

std::optional<FrameId> Summary::method_of(StackId stack) const {
  std::optional<FrameId> innermost;
  for (; stack != empty_stack; stack = profile_.caller(stack)) {
    const FrameId frame = profile_.leaf(stack);
    const FrameKind kind = profile_.frame(frame).kind;
    if (kind == FrameKind::Type) continue;
    if (is_managed(kind) || profile_.info.frame_kinds_guessed) return first_with_method_[frame];
    if (!innermost) innermost = first_with_label_[frame];
  }
  return innermost;
}

std::optional<uint64_t> Summary::group_of(Grouping grouping, const SampleKey& key) const {
  if (grouping == Grouping::Type) return type_of(key.stack);
  if (grouping == Grouping::Method) return method_of(key.stack);
  if (grouping == Grouping::Thread) return key.thread;
  if (grouping == Grouping::Process) return first_with_process_[key.labels];
  if (grouping == Grouping::Endpoint)
    return first_with_endpoint_.empty() ? std::nullopt : std::optional(first_with_endpoint_[key.labels]);
  // Stacks that read the same are told by a hash: among a million, one pair in 10^7 such profiles collides.
  uint64_t hash = 0;
  for (StackId stack = key.stack; stack != empty_stack; stack = profile_.caller(stack)) {
    hash = (hash + first_with_label_[profile_.leaf(stack)] + 1) * 0x9e3779b97f4a7c15;
    hash ^= hash >> 29;
  }
  return hash;
}

void Summary::add_inclusive_values(std::vector<Row>& methods) const {
  std::vector<double> values(labels_.size());
  // A recursive method counts once in a stack.
  std::vector<const SampleKey*> counted_for(labels_.size());
  for (const auto& [key, amount] : profile_.samples()) {
    for (StackId stack = key.stack; stack != empty_stack; stack = profile_.caller(stack)) {
      const FrameId frame = first_with_method_[profile_.leaf(stack)];
      if (std::exchange(counted_for[frame], &key) != &key) values[frame] += amount.value;
    }
  }
  for (Row& method : methods) method.inclusive_value = values[method.id];
}

std::vector<Row> Summary::rows(Grouping grouping, std::optional<ThreadId> only_thread) const {
  std::vector<Row> result;
  std::unordered_map<uint64_t, uint32_t> positions;
  for (const auto* sample : profile_.ordered_samples()) {
    const auto& [key, amount] = *sample;
    if (only_thread.value_or(key.thread) != key.thread) continue;
    const auto group = group_of(grouping, key);
    if (!group) continue;
    const auto [position, is_new] = positions.try_emplace(*group, result.size());
    if (is_new) result.push_back({grouping == Grouping::Stack ? key.stack : static_cast<uint32_t>(*group)});
    Row& row = result[position->second];
    row.amount += amount;
    if (key.heap == Heap::Large) row.large_heap_value += amount.value;
    if (key.heap == Heap::Pinned) row.pinned_heap_value += amount.value;
  }
  if (grouping == Grouping::Method) add_inclusive_values(result);
  std::sort(result.begin(), result.end(), [](const Row& a, const Row& b) {
    return a.amount.value != b.amount.value ? a.amount.value > b.amount.value : a.id < b.id;
  });
  return result;
}

std::string Summary::row_label(Grouping grouping, uint32_t row_id) const {
  if (grouping == Grouping::Thread) return thread_label(profile_.thread(row_id));
  if (grouping == Grouping::Process) return profile_.process_label(row_id);
  if (grouping == Grouping::Stack) return row_id == empty_stack ? "[no stack]" : label(profile_.leaf(row_id));
  if (grouping != Grouping::Endpoint) return method_label(profile_.frame(row_id));
  const auto endpoint = profile_.labels(row_id).find(endpoint_label);
  return endpoint == profile_.labels(row_id).end() ? "[no endpoint]" : printable(endpoint->second);
}

}  // namespace clrprobe
