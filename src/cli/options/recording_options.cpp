#include "cli/options/recording_options.h"

#include <fmt/format.h>
#include <strings.h>
#include <charconv>

#include "base/error.h"

namespace clrprobe {

static void add_duration_option(Options& options, RecordingOptions& values) {
  options.number("-d,--duration", "SECONDS", values.duration_seconds, 0.001, 1e9,
                 fmt::format("Stop after this long (default: {})",
                             values.duration_seconds ? fmt::to_string(*values.duration_seconds)
                                                     : "at Ctrl-C or the target's exit"));
}

void add_target_options(Options& options, RecordingOptions& values) {
  options.process_ids(values.pids, true, "The process to trace; may repeat; or start one with -- COMMAND");
  add_children_option(options, values);
  add_exit_code_option(options, values);
  add_duration_option(options, values);
}

void add_single_target_options(Options& options, RecordingOptions& values,
                               std::optional<double> usual_seconds) {
  values.duration_seconds = usual_seconds;
  options.process_ids(values.pids, false, "The process to trace; or start one with -- COMMAND");
  add_exit_code_option(options, values);
  add_duration_option(options, values);
}

void add_children_option(Options& options, RecordingOptions& values) {
  values.takes_several = true;
  options.flag("--children", values.children, "Also record the .NET processes that it starts, at any depth");
}

void add_exit_code_option(Options& options, RecordingOptions& values) {
  options.flag("--exit-code", values.passes_exit_code,
               "Wait for the command after --, and if it fails, exit with its status");
}

void add_naming_options(Options& options, RecordingOptions& values) {
  options.flag("--native", values.native, "Show the runtime's own native frames too");
  options.flag("--lines", values.names.lines,
               "Source lines in every format, and IL offsets where there is no PDB");
  add_symbol_file_options(options, values);
}

void add_symbol_file_options(Options& options, RecordingOptions& values) {
  options.list("--pdb-path", "FOLDER", values.names.pdb_paths, "Look for PDBs here first; implies --lines");
  options.text("--perf-map", "FILE", values.names.perf_map, "A perf map to use instead of the target's own");
  options.list("--debug-file", "FILE", values.names.debug_files,
               "Symbols for a stripped native file, matched by build id");
}

void add_interval_option(Options& options, RecordingOptions& values) {
  options.number("-i,--interval", "SECONDS", values.interval_seconds, 0.1, 1e9,
                 "Write a report this often; put a time pattern such as %H%M%S in -o");
}

void OverheadOption::add_to(Options& options, const std::string& meaning, const std::string& off) {
  options.text(
      "--max-overhead", "PERCENT|off", text_,
      fmt::format("{}, in percent of one core (default: {:g}); off {}", meaning, 100 * usual_budget_, off));
}

std::optional<double> OverheadOption::budget() const {
  if (!is_given()) return usual_budget_;
  if (strcasecmp(text_.c_str(), "off") == 0) return std::nullopt;
  const char* end = text_.data() + text_.size() - (text_.ends_with('%') ? 1 : 0);
  double percent = 0;
  if (std::from_chars(text_.data(), end, percent).ptr != end || !(percent >= 0.1 && percent <= 100)) {
    throw Error(fmt::format("--max-overhead: '{}' is not a percentage from 0.1 to 100", text_),
                "give a number such as 2, or off", ExitStatus::Usage);
  }
  return percent / 100;
}

}  // namespace clrprobe
