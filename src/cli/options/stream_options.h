#pragma once

#include <string>

#include "cli/options/options.h"
#include "profile/profile.h"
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

// "09:30:00.123456", in local time.
std::string format_time_of_day(uint64_t unix_ns);

// What to add to the time of a sample to get Unix time.
uint64_t unix_offset_of_samples_ns();

// "0 lost", or "12 lost, 3 stacks cut" and so on.
std::string describe_shortfalls(const Quality& quality);

}  // namespace clrprobe
