#include "cli/commands/report.h"

#include "cli/command.h"
#include "cli/options/output_options.h"
#include "profile/kinds.h"

namespace clrprobe {
namespace {

Action define_report(Options& options) {
  struct State {
    std::string path;
    InputOptions input;
    OutputOptions output;
  };
  const auto state = std::make_shared<State>();
  options.text("FILE", "FILE", state->path,
               "pprof or folded stacks, from clrprobe or another tool; - is stdin");
  options.require("FILE");
  add_output_options(options, state->output);
  state->input.add_to(options);
  return [state](const std::vector<std::string>&) {
    Outputs outputs(state->output);
    outputs.write(state->input.read(state->path));
    return ExitStatus::Result;
  };
}

}  // namespace

void InputOptions::add_to(Options& options) {
  std::vector<std::string> kinds;
  kinds.reserve(kind_traits.size());
  for (const KindTraits& kind : kind_traits) kinds.emplace_back(kind.name);
  options.choice("--kind", kinds, kind_, "What a folded file's numbers measure (default: plain counts)");
  options.text("--sample-type", "NAME", read_options_.sample_type,
               "Which of a pprof file's values to show, such as alloc_objects");
  options.flag("--lines", read_options_.lines, "Show the source lines in another tool's pprof file");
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
           "clrprobe report stacks.folded -o stacks.svg"},
          define_report};
}

}  // namespace clrprobe
