#include "cli/command.h"
#include "cli/options/output_options.h"
#include "cli/recording/recording.h"
#include "record/annotate/instruction_recorder.h"
#include "report/listing/listing_writers.h"

namespace clrprobe {
namespace {

struct AnnotateArguments {
  RecordingOptions recording;
  std::string method;
  std::optional<int64_t> hertz;
  bool whole = false;
  std::vector<std::string> source_folders;
  OutputOptions output;
};

ExitStatus run_annotate(AnnotateArguments& arguments, const std::vector<std::string>& program) {
  InstructionOptions chosen{.hertz = static_cast<uint64_t>(arguments.hertz.value_or(999)),
                            .top = static_cast<size_t>(arguments.output.top.value_or(5)),
                            .source_folders = arguments.source_folders};
  if (!arguments.method.empty()) chosen.method.emplace(arguments.method);
  arguments.recording.names.lines = true;
  std::vector<Listing> listings;
  chosen.on_listings = [&](std::vector<Listing> hottest) { listings = std::move(hottest); };
  Outputs outputs(arguments.output);
  Recording recording(arguments.recording, program, instructions_kind(chosen));
  recording.run({.write = [&](const Profile& profile) {
    outputs.write_each(0, [&](const Format& format, Sink& out) {
      if (format.name == "text") return write_listings_text(profile, listings, arguments.whole, out);
      if (format.name == "html") return write_listings_html(profile, listings, out);
      if (format.name == "json") return write_listings_json(profile, listings, out);
      format.write(profile, {}, out);
    });
  }});
  return recording.conclude();
}

Action define_annotate(Options& options) {
  const auto arguments = std::make_shared<AnnotateArguments>();
  options.text("METHOD", "", arguments->method,
               "Only this method: Shop.Cart.Add, Cart.Add or 'Shop.*' (default: the hottest)");
  add_single_target_options(options, arguments->recording);
  options.integer("-F,--frequency", "HZ", arguments->hertz, 1, SamplingClock::max_hertz,
                  "Samples a second on each processor (default: 999)");
  add_destination_options(options, arguments->output);
  options.integer("--top", "N", arguments->output.top, 0, INT32_MAX,
                  "Methods to list; 0 for all (default: 5)");
  options.flag("--all", arguments->whole,
               "In text, also show the parts of long methods that have no samples");
  options.list("--source-path", "FOLDER", arguments->source_folders, "Also look for source files here");
  add_symbol_file_options(options, arguments->recording);
  return [arguments](const std::vector<std::string>& program) { return run_annotate(*arguments, program); };
}

}  // namespace

Command annotate_command() {
  return {.name = "annotate",
          .summary = "Machine code of the hottest methods, with samples per instruction",
          .examples = {"sudo clrprobe annotate -p 1234 -d 10",
                       "sudo clrprobe annotate -p 1234 -d 10 Cart.Add -o add.html"},
          .define = define_annotate,
          .starts_programs = true,
          .check = [](const Runtime&) { return check_sampling_clock(InstructionRecorder::program); }};
}

}  // namespace clrprobe
