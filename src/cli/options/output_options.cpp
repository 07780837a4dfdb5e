#include "cli/options/output_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <ctime>

#include <map>
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "profile/kinds.h"
#include "profile/ownership.h"
#include "profile/views.h"

namespace clrprobe {
namespace {

std::string with_time_filled_in(const std::string& pattern, uint64_t unix_ns) {
  const auto seconds = static_cast<time_t>(unix_ns / ns_per_second);
  tm time{};
  std::string name(PATH_MAX, '\0');
  name.resize(strftime(name.data(), name.size(), pattern.c_str(), localtime_r(&seconds, &time)));
  return name;
}

bool has_time_pattern(const std::string& path) {
  constexpr uint64_t differs_in_every_field_ns = 1'000'000'007 * ns_per_second;
  return with_time_filled_in(path, 0) != with_time_filled_in(path, differs_in_every_field_ns);
}

const Format* choose_format(const std::string& path, const OutputOptions& options, bool is_stream) {
  const Format* named = format_named(options.format);
  const Format* by_ending = format_of_path(path);
  // Among several files, --format is for those whose endings say nothing.
  if (named != nullptr && (options.paths.size() < 2 || by_ending == nullptr)) return named;
  if (by_ending != nullptr) return by_ending;
  if (is_stream) return format_named("text");
  std::vector<std::string_view> endings;
  for (const Format& format : all_formats()) endings.push_back(format.endings.front());
  throw Error(fmt::format("cannot tell the format of {} from its ending", path),
              fmt::format("end it in one of {}, or add --format", fmt::join(endings, " ")),
              ExitStatus::Usage);
}

}  // namespace

void add_filter_options(Options& options, FilterOptions& values) {
  options.list("--include", "REGEX", values.include,
               "Keep only stacks with a matching frame or type; may repeat");
  options.list("--exclude", "REGEX", values.exclude, "Drop stacks with a matching frame or type; may repeat");
  options.list("--focus", "REGEX", values.focus, "As --include, and start each stack at the matching frame");
  options.flag("--fold-framework", values.fold_framework,
               "Drop framework and native frames, so that costs fall to your own methods");
}

void add_destination_options(Options& options, OutputOptions& values) {
  std::vector<std::string> formats;
  for (const Format& format : all_formats()) formats.emplace_back(format.name);
  options.list("-o,--output", "FILE", values.paths,
               "Write to FILE, in the format of its ending (.txt .folded .html .svg .pb.gz .speedscope.json "
               ".json); may repeat; - is stdout");
  options.choice("--format", formats, values.format, "The format, whatever the ending (default: text)");
}

void add_mine_option(Options& options, OutputOptions& values) {
  options.list(
      "--mine", "REGEX", values.mine,
      "Your code is that whose assembly or namespace begins like this; may repeat (default: your projects)");
}

void add_output_options(Options& options, OutputOptions& values) {
  add_destination_options(options, values);
  options.choice("--by", {grouping_names.begin(), grouping_names.end()}, values.by,
                 "Show only this table in a text or JSON report");
  options.integer("--top", "N", values.top, 0, INT32_MAX, "Rows in each table; 0 for all");
  options.choice(
      "--stacks", {stacks_names.begin(), stacks_names.end()}, values.stacks,
      "Show the methods that await, or the threads' own stacks (default: logical in text, HTML and SVG)");
  add_mine_option(options, values);
  add_filter_options(options, values.filter);
  options.flag("--threads", values.filter.threads, "Start each stack with its thread");
  options.flag("--processes", values.filter.processes, "Start each stack with its process");
}

Outputs::Outputs(const OutputOptions& options, bool repeated)
    : filter_(options.filter),
      tables_{enum_named<Grouping>(grouping_names, options.by), options.top},
      stacks_(enum_named<Stacks>(stacks_names, options.stacks)),
      mine_(options.mine),
      repeated_(repeated) {
  tables_.shows_all_frames = options.shows_all_frames || stacks_ == Stacks::Physical;
  if (mine_.size() > max_mine_patterns)
    throw Error(fmt::format("--mine is given more than {} times", max_mine_patterns), "join patterns with |",
                ExitStatus::Usage);
  // A wrong pattern is refused before the recording, and not after it.
  for (const std::string& pattern : mine_) const Regex checked(pattern, Regex::Syntax::PosixExtended);
  if (options.paths.empty()) add_destination("-", options);
  for (const std::string& path : options.paths) add_destination(path, options);
}

void Outputs::add_destination(const std::string& path, const OutputOptions& options) {
  if (std::ranges::count(options.paths, path) > 1) {
    throw Error(fmt::format("-o {} is given twice", path), "give each output its own name",
                ExitStatus::Usage);
  }
  const bool is_timed = repeated_ && has_time_pattern(path);
  auto file =
      std::make_unique<OutputFile>(is_timed ? with_time_filled_in(path, clock_ns(CLOCK_REALTIME)) : path);
  const Format* format = choose_format(path, options, file->is_stream());
  if (repeated_ && !is_timed && !file->is_stream()) {
    throw Error(
        fmt::format("with -i, each interval would overwrite {}", path),
        fmt::format("put the time in the name, as in -o 'out-%Y%m%d-%H%M%S{}'", format->endings.front()),
        ExitStatus::Usage);
  }
  if (format->name == "pprof" && file->is_terminal()) {
    throw Error("pprof is binary, and the output is a terminal", "add -o FILE.pb.gz", ExitStatus::Usage);
  }
  destinations_.push_back({path, format, is_timed ? nullptr : std::move(file)});
}

// A pattern coarser than the interval gives one name several times: "a-0930.html", then "a-0930-2.html".
std::string Outputs::Destination::next_name(uint64_t unix_ns) {
  std::string name = with_time_filled_in(path, unix_ns);
  uses_of_last_name = name == last_name ? uses_of_last_name + 1 : 1;
  last_name = name;
  if (uses_of_last_name == 1) return name;
  const auto ending =
      std::ranges::find_if(format->endings, [&](std::string_view text) { return name.ends_with(text); });
  return name.insert(name.size() - (ending == format->endings.end() ? 0 : ending->size()),
                     fmt::format("-{}", uses_of_last_name));
}

void Outputs::write_each(uint64_t start_unix_ns,
                         const std::function<void(const Format&, Sink&)>& write_report) {
  std::optional<Error> failure;
  for (Destination& destination : destinations_) {
    try {
      std::optional<OutputFile> timed;
      OutputFile& file =
          destination.file ? *destination.file : timed.emplace(destination.next_name(start_unix_ns));
      write_report(*destination.format, file);
      if (repeated_ && file.is_stream() && destination.format->name == "text") file.write("\n");
      file.commit();
      if (!file.is_stream()) notify(fmt::format("wrote {}", file.path()));
    } catch (const Error& error) {
      if (failure) notify(failure->what());
      failure = error;
      // Frees the space that its draft took, for the outputs that follow.
      if (destination.file && !destination.file->is_stream()) destination.file.reset();
    }
  }
  if (failure) throw Error(*failure);
}

void Outputs::require_formats(const std::vector<std::string_view>& names) const {
  for (const Destination& destination : destinations_) {
    if (std::ranges::count(names, destination.format->name) > 0) continue;
    throw Error(fmt::format("this report cannot be written as {}", destination.format->name),
                fmt::format("choose one of: {}", fmt::join(names, ", ")), ExitStatus::Usage);
  }
}

bool Outputs::wants_logical_stacks() const {
  // A pattern may be meant for an endpoint, and what infers inlined frames also mends lines.
  return tables_.by == Grouping::Endpoint || tables_.by == Grouping::Line ||
         filter_.describe().find('/') != std::string::npos ||
         std::ranges::any_of(destinations_, [this](const Destination& each) {
           return each.format->keeps_both_views || stacks_for(*each.format) == Stacks::Logical;
         });
}

Stacks Outputs::common_stacks() const {
  const auto is_logical = [this](const Destination& each) {
    return stacks_for(*each.format) == Stacks::Logical;
  };
  return std::ranges::all_of(destinations_, is_logical) ? Stacks::Logical : Stacks::Physical;
}

bool Outputs::keeps_implied_lines(const Format& format, ProfileKind kind) const {
  return kind == ProfileKind::Waits || tables_.by == Grouping::Line || format.takes_implied_lines();
}

bool Outputs::wants_lines(ProfileKind kind) const {
  return std::ranges::any_of(
      destinations_, [&](const Destination& each) { return keeps_implied_lines(*each.format, kind); });
}

bool Outputs::prints_text() const {
  return std::ranges::any_of(
      destinations_, [](const Destination& each) { return each.path == "-" && each.format->name == "text"; });
}

bool Outputs::has_format(std::string_view name) const {
  return std::ranges::any_of(destinations_,
                             [&](const Destination& each) { return each.format->name == name; });
}

void Outputs::mark_mine(Profile& profile) const {
  if (mine_.empty()) return;
  profile.info.mine = mine_;
  mark_own_code(profile);
}

void Outputs::write(const Profile& profile) {
  if (mine_.empty()) return write_marked(profile);
  Profile marked = profile;
  mark_mine(marked);
  if (!repeated_ && !has_own_code(marked))
    notify(fmt::format("--mine '{}' matches no assembly or namespace in this recording",
                       fmt::join(mine_, "' '")));
  write_marked(marked);
}

void Outputs::write_marked(const Profile& profile) {
  if (stacks_ == Stacks::Logical && !has_logical_stacks(profile.info))
    notify("these stacks are physical: " +
           (profile.info.why_physical.empty() ? "the recording has no others" : profile.info.why_physical));
  const bool has_views = has_two_views(profile);
  std::map<std::pair<Stacks, bool>, Profile> filtered;
  const auto filtered_for = [&](const Format& format) -> const Profile& {
    if (filter_.changes_nothing()) return profile;
    const std::pair key(has_views ? stacks_for(format) : Stacks::Physical, format.is_for_people());
    return filtered.contains(key) ? filtered[key]
                                  : filtered[key] = filter_.apply(profile, key.first, key.second);
  };
  const auto is_emptied = [&](const Destination& each) {
    return filtered_for(*each.format).samples().empty();
  };
  if (!profile.samples().empty() && !repeated_ && std::ranges::all_of(destinations_, is_emptied)) {
    throw Error(fmt::format("no stack is left after {}", filter_.describe()),
                "check the pattern and its letter case against a report without it",
                ExitStatus::NothingRecorded);
  }
  write_each(profile.info.start_unix_ns, [&](const Format& format, Sink& out) {
    TableOptions tables = tables_;
    tables.stacks = stacks_for(format);
    const Profile* chosen = &filtered_for(format);
    Profile changed;
    if (has_views)
      chosen = &(changed =
                     view_of(*chosen, format.keeps_both_views ? std::nullopt : std::optional(tables.stacks)));
    if (profile.info.are_lines_implied && !keeps_implied_lines(format, profile.info.kind))
      chosen = &(changed = without_lines(*chosen));
    format.write(*chosen, tables, out);
  });
}

void Outputs::write(const Comparison& comparison) {
  for (const Destination& destination : destinations_) {
    if (destination.format->write_comparison != nullptr) continue;
    throw Error(fmt::format("a difference cannot be written as {}", destination.format->name),
                "choose text, html, svg, json or folded", ExitStatus::Usage);
  }
  write_each(0, [&](const Format& format, Sink& out) { format.write_comparison(comparison, tables_, out); });
}

}  // namespace clrprobe
