#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "profile/profile.h"

// A pprof sample has one stack. Its other view is a label that says, from the root, what to do with the
// locations:
// "=3" keeps three, "-2" leaves out two, and "+ID" adds a frame that a comment describes. An id is a hash of
// that comment, so it still holds when pprof has merged and renumbered files.
namespace clrprobe::pprof {

inline constexpr std::string_view other_view_label = "other_view";
// pprof does not print comments that begin with '#'.
inline constexpr std::string_view frame_comment_prefix = "#clrprobe.frame=";

std::string describe_frame(const Frame& frame);
std::string frame_id_of(std::string_view description);

// Empty if the views do not differ. `ids` is indexed by FrameId.
std::string other_view_of(const StackTable& table, StackId stack, Stacks shown,
                          const std::vector<std::string>& ids);

class OtherViewReader {
 public:
  void add_frame(std::string_view description) { descriptions_[frame_id_of(description)] = description; }
  // The frames of both views, from the root. Nothing if the label does not fit them, as after `pprof -hide`.
  std::optional<std::vector<FrameId>> weave(StackTable& table, const std::vector<FrameId>& shown_frames,
                                            Stacks shown, std::string_view label);

 private:
  std::optional<FrameId> added_frame(StackTable& table, const std::string& id, Stacks view);

  std::unordered_map<std::string, std::string_view> descriptions_;
  std::unordered_map<std::string, FrameId> added_;
  std::unordered_map<FrameId, FrameId> left_out_;
};

}  // namespace clrprobe::pprof
