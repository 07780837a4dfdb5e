#include "cli/options/stream_options.h"

namespace clrprobe {

void add_stream_options(Options& options, StreamOptions& values, const std::string& what_json_is) {
  options.text("-o,--output", "FILE", values.path, "Write here, not to stdout; .json and .jsonl choose JSON");
  options.choice("--format", {"text", "json"}, values.format, "json is " + what_json_is);
}

}  // namespace clrprobe
