#pragma once

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "profile/profile.h"

namespace clrprobe {

enum class Grouping : uint8_t { Type, Method, Stack, Thread, Process, Endpoint, Line };
inline constexpr std::array<std::string_view, 7> grouping_names{"type",    "method",   "stack", "thread",
                                                                "process", "endpoint", "line"};

inline std::string_view name_of(Grouping grouping) {
  return grouping_names.at(static_cast<size_t>(grouping));
}

inline std::string plural_of(Grouping grouping) {
  return std::string(name_of(grouping)) + (grouping == Grouping::Process ? "es" : "s");
}

struct Row {
  uint32_t id = 0;  // A FrameId for a type or a method, else the StackId, the ThreadId or a LabelsId.
  Amount amount;
  double large_heap_value = 0;
  double pinned_heap_value = 0;
  double inclusive_value = 0;  // Of a method: with all that it calls.
};

// A profile's samples added up by type, method, stack, thread, process or endpoint. Frames with equal labels
// count as one.
class Summary {
 public:
  // The profile must outlive the summary and gain no frames meanwhile.
  explicit Summary(const Profile& profile);

  // Largest first. For lines, see method_rows().
  std::vector<Row> rows(Grouping grouping, std::optional<ThreadId> only_thread = {}) const;
  // The type at the stack's leaf, if there is one.
  std::optional<FrameId> type_of(StackId stack) const;
  // The innermost managed method, else the innermost frame that is not a type.
  std::optional<FrameId> method_of(StackId stack) const;

  const std::string& label(FrameId frame) const { return labels_[frame]; }
  // A stack goes by its leaf.
  std::string row_label(Grouping grouping, uint32_t row_id) const;

 private:
  std::optional<uint64_t> group_of(Grouping grouping, const SampleKey& key) const;
  void add_inclusive_values(std::vector<Row>& methods) const;

  const Profile& profile_;
  std::vector<std::string> labels_;
  std::vector<FrameId> first_with_label_;
  std::vector<FrameId> first_with_method_;  // Inferred or not.
  std::vector<std::optional<LabelsId>> first_with_process_;
  std::vector<LabelsId> first_with_endpoint_;  // Empty if there is no endpoint.
};

}  // namespace clrprobe
