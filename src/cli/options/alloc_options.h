#pragma once

#include <string>

#include "cli/options/recording_options.h"
#include "record/alloc/alloc_recorder.h"

namespace clrprobe {

// --route and --max-overhead, as typed.
struct AllocFlags {
  std::string route = "auto";
  OverheadOption overhead;
};

void add_alloc_options(Options& options, AllocFlags& flags);
AllocOptions alloc_options(const AllocFlags& flags, const RecordingOptions& recording);

}  // namespace clrprobe
