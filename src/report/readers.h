#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "profile/profile.h"

namespace clrprobe {

// On disk, and again after decompression.
inline constexpr size_t max_recording_bytes = 512'000'000;
// Frames in the call tree. A small file can describe a huge one.
inline constexpr size_t max_recording_nodes = 20'000'000;

struct ReadOptions {
  std::optional<ProfileKind> kind;  // What the numbers of a folded file measure.
  std::string sample_type;          // Which of a pprof file's values to take; empty for its default.
  bool lines = false;  // Keep the source lines of another tool's pprof file, and show ours in every format.
};

// pprof or folded stacks, gzipped or not, told apart by content. "-" is standard input.
Profile read_recording(const std::string& path, const ReadOptions& options);

// These throw an Error that does not name the file.
Profile parse_pprof(std::string_view uncompressed, const ReadOptions& options);
Profile parse_folded(std::string_view text, const ReadOptions& options);

// For files that give nothing but names.
FrameKind guess_frame_kind(std::string_view name);

// Profile::push, refusing to pass max_recording_nodes.
StackId push_within_limit(Profile& profile, StackId caller, FrameId frame);

}  // namespace clrprobe
