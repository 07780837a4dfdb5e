#include "cli/command.h"
#include "cli/options/input_options.h"
#include "cli/options/output_options.h"
#include "cli/options/quantity.h"
#include "profile/foreground.h"
#include "profile/kinds.h"
#include "report/numbers.h"

namespace clrprobe {
namespace {

// Not empty, so that a script's unset variable is refused, and does not pass the gate.
constexpr const char* no_budget = "none";

struct ReportOptions {
  std::vector<std::string> paths;
  std::string fail_above;
  InputOptions input;
  OutputOptions output;
};

ExitStatus run_report(const ReportOptions& options) {
  Outputs outputs(options.output);
  Selection selection = options.input.selection();
  selection.wants_timeline = outputs.has_format("html");
  const Profile profile = options.input.read(options.paths, selection);
  const Unit unit = traits_of(profile.info.kind).unit;
  const double budget = options.fail_above == no_budget
                            ? HUGE_VAL
                            : parse_quantity("--fail-above", options.fail_above, unit,
                                             ", which is what this recording measures");
  outputs.write(profile);
  if (std::isinf(budget)) return ExitStatus::Result;

  // The total that the text report states.
  const Profile filtered = outputs.filter().apply(profile, outputs.common_stacks());
  const double total = Foreground(filtered).shown().total().value;
  if (total <= budget) return ExitStatus::Result;
  notify(fmt::format("the total is {}, which is above the limit of {}",
                     format_value(total, unit, profile.info.decimals), options.fail_above));
  return ExitStatus::Failure;
}

Action define_report(Options& options) {
  const auto state = std::make_shared<ReportOptions>();
  state->fail_above = no_budget;
  options.list(
      "FILE", "FILE", state->paths,
      "pprof or folded stacks, from clrprobe or another tool, or folders of them, to be merged; - is stdin");
  options.require("FILE");
  options.text("--fail-above", "SIZE", state->fail_above,
               "Exit with status 1 if the total, after any filters, is above this: 500MB, 200ms or 1000");
  add_output_options(options, state->output);
  state->input.add_to(options);
  return [state](const std::vector<std::string>&) { return run_report(*state); };
}

}  // namespace

Command report_command() {
  return {"report",
          "Turn saved recordings into one report in any format; needs no root and no target",
          {"clrprobe report alloc.pb.gz", "clrprobe report alloc.pb.gz --fold-framework -o alloc.html",
           "clrprobe report alloc.pb.gz --include 'System.Byte[]' --by method",
           "clrprobe report /var/lib/clrprobe --kind cpu --from 02:50 --to 03:20 --label service=Shop",
           "clrprobe report alloc.pb.gz --fail-above 500MB", "clrprobe report stacks.folded -o stacks.svg"},
          define_report};
}

}  // namespace clrprobe
