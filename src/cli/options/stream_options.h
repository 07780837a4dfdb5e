#pragma once

#include <string>

#include "cli/options/options.h"
#include "report/files/output_file.h"

namespace clrprobe {

// The output of a command that prints as it goes: text or JSON, to stdout or one file.
struct StreamOptions {
  std::string path = "-";
  std::string format;

  bool is_json() const {
    return format.empty() ? path.ends_with(".json") || path.ends_with(".jsonl") : format == "json";
  }
};

void add_stream_options(Options& options, StreamOptions& values, const std::string& what_json_is);

}  // namespace clrprobe
