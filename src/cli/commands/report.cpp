#include "cli/commands/report.h"

#include "cli/command.h"
#include "cli/options/budget.h"
#include "cli/options/output_options.h"
#include "profile/foreground.h"
#include "profile/kinds.h"
#include "report/numbers.h"

namespace clrprobe {
namespace {

// Not empty, so that a script's unset variable is refused, and does not pass the gate.
constexpr const char* no_budget = "none";

struct ReportOptions {
  std::string path;
  std::string fail_above;
  InputOptions input;
  OutputOptions output;
};

ExitStatus run_report(const ReportOptions& options) {
  Outputs outputs(options.output);
  const Profile profile = options.input.read(options.path);
  const Unit unit = traits_of(profile.info.kind).unit;
  const double budget = options.fail_above == no_budget ? HUGE_VAL : parse_budget(options.fail_above, unit);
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
  options.text("FILE", "FILE", state->path,
               "pprof or folded stacks, from clrprobe or another tool; - is stdin");
  options.require("FILE");
  options.text("--fail-above", "SIZE", state->fail_above,
               "Exit with status 1 if the total, after any filters, is above this: 500MB, 200ms or 1000");
  add_output_options(options, state->output);
  state->input.add_to(options);
  return [state](const std::vector<std::string>&) { return run_report(*state); };
}

}  // namespace

void InputOptions::add_to(Options& options) {
  std::vector<std::string> kinds;
  kinds.reserve(kind_traits.size());
  for (const KindTraits& kind : kind_traits) kinds.emplace_back(kind.name);
  options.choice("--kind", kinds, kind_, "What a folded file's numbers measure (default: plain counts)");
  options.text("--sample-type", "NAME", read_options_.sample_type,
               "Which of a pprof file's values to show, such as alloc_objects");
  options.flag("--lines", read_options_.lines,
               "Keep source lines in every format, in another tool's file, and in a comparison");
}

Profile InputOptions::read(const std::string& path, std::optional<ProfileKind> assumed_kind) const {
  ReadOptions options = read_options_;
  options.kind = kind_.empty() ? assumed_kind : profile_kind_named(kind_);
  Profile profile = read_recording(path, options);
  if (profile.samples().empty()) {
    throw Error(fmt::format("{} holds no samples", path), "record again while the program is busy");
  }
  return profile;
}

Command report_command() {
  return {"report",
          "Turn a saved recording into any format; needs no root and no target",
          {"clrprobe report alloc.pb.gz", "clrprobe report alloc.pb.gz --fold-framework -o alloc.html",
           "clrprobe report alloc.pb.gz --include 'System.Byte[]' --by method",
           "clrprobe report alloc.pb.gz --fail-above 500MB", "clrprobe report stacks.folded -o stacks.svg"},
          define_report};
}

}  // namespace clrprobe
