#pragma once

#include <string>

#include "cli/recording.h"
#include "record/alloc/alloc_recorder.h"

namespace clrprobe {

// --route and --max-overhead, as typed.
struct AllocFlags {
  std::string route = "auto";
  std::string max_overhead = "2";
};

void add_alloc_options(Options& options, AllocFlags& flags);
AllocOptions alloc_options(const AllocFlags& flags, const RecordingOptions& recording);

// "2", "2%" or "off" as a share of one core; nothing for "off". Throws a usage error for anything else.
std::optional<double> parse_overhead(const std::string& text);

}  // namespace clrprobe
