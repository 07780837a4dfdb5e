#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/options/options.h"
#include "stacks/stack_namer.h"
#include "symbols/symbolizer.h"

namespace clrprobe {

struct RecordingOptions {
  std::vector<pid_t> pids;
  bool pids_are_found = false;  // The user did not name them, so one that fails is only left out.
  bool takes_several = false;   // The command can record several processes.
  bool children = false;
  std::optional<double> duration_seconds;
  std::optional<double> interval_seconds;
  bool native = false;
  bool passes_exit_code = false;
  bool prints_notes = false;  // A report on stdout has them, so they need no message.
  SymbolizerOptions names;

  StackView view(StackView usual) const { return native ? StackView::Everything : usual; }
};

// -p, which may repeat, --children and -d.
void add_target_options(Options& options, RecordingOptions& values);
// -p and -d, which may have a default.
void add_single_target_options(Options& options, RecordingOptions& values,
                               std::optional<double> usual_seconds = {});
// --children.
void add_children_option(Options& options, RecordingOptions& values);
// --exit-code. The first two add it too.
void add_exit_code_option(Options& options, RecordingOptions& values);
// --native, --lines, --pdb-path, --perf-map and --debug-file.
void add_naming_options(Options& options, RecordingOptions& values);
// The last three alone.
void add_symbol_file_options(Options& options, RecordingOptions& values);
// -i.
void add_interval_option(Options& options, RecordingOptions& values);

// --max-overhead.
class OverheadOption {
 public:
  explicit OverheadOption(double usual_budget = 0.02) : usual_budget_(usual_budget) {}

  // `meaning` says what the command holds to it, and `off` what it does without.
  void add_to(Options& options, const std::string& meaning, const std::string& off);
  // A share of one core; nothing for "off". Throws a usage error unless it reads like "2", "2%" or "off".
  std::optional<double> budget() const;
  bool is_given() const { return text_ != unset; }

 private:
  static constexpr const char* unset = "default";
  double usual_budget_;
  std::string text_ = unset;
};

}  // namespace clrprobe
