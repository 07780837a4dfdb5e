#include "cli/command.h"
#include "cli/options/input_options.h"
#include "cli/options/output_options.h"
#include "profile/ownership.h"
#include "profile/views.h"
#include "report/heading.h"

namespace clrprobe {
namespace {

struct DiffOptions {
  std::string before_path;
  std::string after_path;
  std::vector<std::string> more_before;
  std::vector<std::string> more_after;
  ChoiceOptions before_choice;
  std::optional<double> fail_above_percent;
  std::string basis;
  InputOptions input;
  OutputOptions output;
};

std::vector<std::string> side_of(const char* name, const std::string& path, std::vector<std::string> more) {
  if (!path.empty()) more.insert(more.begin(), path);
  if (more.empty())
    throw Error(fmt::format("{} is required", name), "see `clrprobe diff --help`", ExitStatus::Usage);
  return more;
}

Comparison compare_files(const DiffOptions& options, const Outputs& outputs) {
  const Filter& filter = outputs.filter();
  Stacks view = outputs.common_stacks();
  const auto before_paths = side_of("BEFORE", options.before_path, options.more_before);
  const auto after_paths = side_of("AFTER", options.after_path, options.more_after);
  const Selection after_selection = options.input.selection();
  Selection before_selection = after_selection;
  options.before_choice.apply_to(before_selection);
  Profile before = options.input.read(before_paths, before_selection);
  // A folded file does not say what it measures, so it is taken for what the other file does.
  Profile after = options.input.read(after_paths, after_selection, before.info.kind);
  if (before.info.kind != after.info.kind && std::ranges::count(before_paths, "-") == 0) {
    before = options.input.read(before_paths, before_selection, after.info.kind);
  }
  if (!has_logical_stacks(before.info) || !has_logical_stacks(after.info)) view = Stacks::Physical;
  // A method must be the user's in both or in neither, though an older file may know less.
  Assemblies assemblies = after.info.assemblies;
  assemblies.insert(before.info.assemblies.begin(), before.info.assemblies.end());
  const std::vector<std::string> mine = after.info.mine.empty() ? before.info.mine : after.info.mine;
  for (Profile* profile : {&before, &after}) {
    for (const auto& [name, facts] : assemblies) profile->info.assemblies[name].is_own = facts.is_own;
    profile->info.mine = mine;
    mark_own_code(*profile);
    outputs.mark_mine(*profile);
    if (!filter.changes_nothing()) *profile = filter.apply(*profile, view);
    if (has_two_views(*profile)) *profile = view_of(*profile, view);
  }
  ComparisonOptions terms{.matches_lines = options.input.wants_lines() || options.output.by == "line"};
  if (!options.basis.empty()) terms.basis = options.basis == "rates" ? Basis::Rates : Basis::Totals;
  Comparison comparison(before, after, terms);
  if (comparison.both().samples().empty()) {
    throw Error(fmt::format("no stack is left in either file after {}", filter.describe()),
                "check the pattern and its letter case against a report without it",
                ExitStatus::NothingRecorded);
  }
  return comparison;
}

ExitStatus run_diff(const DiffOptions& options) {
  if (options.output.by == "thread" || options.output.filter.threads) {
    throw Error("the threads of two recordings cannot be matched", "compare --by type, method or stack",
                ExitStatus::Usage);
  }
  if (options.output.by == "process" || options.output.filter.processes) {
    throw Error("the processes of two recordings cannot be matched", "compare --by type, method or stack",
                ExitStatus::Usage);
  }
  Outputs outputs(options.output);
  const Comparison comparison = compare_files(options, outputs);
  outputs.write(comparison);
  if (!outputs.prints_text()) {
    for (const std::string& caveat : caveats_of(comparison)) notify(caveat);
  }
  const Change total = comparison.total();
  if (!options.fail_above_percent ||
      100 * total.delta() <= *options.fail_above_percent * total.before * (1 + 1e-9)) {
    return ExitStatus::Result;
  }
  notify(fmt::format("the total went from {} to {} ({}), which is above the limit of {}%",
                     format_compared(comparison, total.before), format_compared(comparison, total.after),
                     format_growth(total), *options.fail_above_percent));
  return ExitStatus::Failure;
}

Action define_diff(Options& options) {
  const auto state = std::make_shared<DiffOptions>();
  options.text("BEFORE", "FILE", state->before_path,
               "The earlier recording: pprof or folded stacks, or a folder of them");
  options.text("AFTER", "FILE", state->after_path, "The later one");
  options.list("--before", "FILE", state->more_before,
               "Another file or folder to merge into BEFORE; may repeat");
  options.list("--after", "FILE", state->more_after, "The same for AFTER");
  options.number("--fail-above", "PERCENT", state->fail_above_percent, 0, 1e9,
                 "Exit with status 1 if the total, after any filters, grew by more than this");
  options.choice("--compare", {"rates", "totals"}, state->basis,
                 "Default: totals if both cover a command from its start to its own exit, else rates");
  add_output_options(options, state->output);
  state->input.add_to(options);
  state->before_choice.add_to(options, "--before-", "; for BEFORE alone");
  return [state](const std::vector<std::string>&) { return run_diff(*state); };
}

}  // namespace

Command diff_command() {
  return {
      "diff",
      "Show what grew and shrank between two recordings",
      {"clrprobe diff before.pb.gz after.pb.gz", "clrprobe diff before.pb.gz after.pb.gz -o diff.html",
       "clrprobe diff before.pb.gz after.pb.gz --include Shop.Cart --fail-above 10",
       "clrprobe diff DIR DIR --kind alloc --before-from 02:00 --before-to 02:30 --from 03:00 --to 03:10"},
      define_diff};
}

}  // namespace clrprobe
