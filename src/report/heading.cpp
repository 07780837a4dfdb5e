#include "report/heading.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "base/text.h"
#include "profile/markers.h"
#include "profile/merge.h"
#include "profile/own_code.h"
#include "profile/views.h"
#include "report/memory_facts.h"
#include "report/numbers.h"

namespace clrprobe {
namespace {

std::string describe_total(const Profile& profile) {
  const KindTraits& kind = traits_of(profile.info.kind);
  const Amount total = profile.total();
  std::string text = format_value(total.value, kind.unit, profile.info.decimals);
  if (total.margin() > 0) text += " ±" + format_value(total.margin(), kind.unit);
  if (profile.info.kind == ProfileKind::Gc && profile.info.duration_ns > 0) {
    text += fmt::format(
        " ({} of the time)",
        format_share(total.value, static_cast<double>(profile.info.duration_ns *
                                                      std::max<size_t>(count_processes(profile), 1))));
  } else if (const double duration_ns = accrual_ns(profile.info); duration_ns > 0) {
    const std::string rate = format_rate(total.value * ns_per_second / duration_ns, profile.info);
    const char* state = profile.info.kind == ProfileKind::Cpu      ? "busy"
                        : profile.info.kind == ProfileKind::OffCpu ? "blocked"
                                                                   : "waiting";
    text +=
        rate.ends_with("/s") ? fmt::format(" ({})", rate) : fmt::format(" ({} {} on average)", rate, state);
  }
  if (!kind.count_heading.empty() && total.count > 0) {
    text += fmt::format(", {}{}",
                        kind.unit == Unit::Size && profile.info.kind != ProfileKind::Heap ? "about " : "",
                        count_of(total.count, kind.count_heading.substr(0, kind.count_heading.size() - 1)));
  }
  return text;
}

std::string describe_special_heaps(const Profile& profile) {
  std::string text;
  for (const Heap heap : {Heap::Large, Heap::Pinned}) {
    double bytes = 0;
    for (const auto& [key, amount] : profile.samples()) bytes += key.heap == heap ? amount.value : 0;
    if (bytes == 0) continue;
    text += fmt::format("{}{} is in {}", text.empty() ? "" : "; ", format_bytes(bytes),
                        heap == Heap::Large ? "objects of 85 kB or more (the large object heap)"
                                            : "buffers that the GC never moves (the pinned object heap)");
  }
  return text;
}

std::string describe_time(const ProfileInfo& info) {
  std::string duration = info.duration_ns > 0 ? format_duration(info.duration_ns) : "";
  if (info.start_unix_ns == 0) return duration;
  return fmt::format("{}{}{}", duration, duration.empty() ? "" : " from ", format_utc(info.start_unix_ns));
}

std::string describe_quality(const Quality& quality) {
  // Other tools' files do not say what they lost, and zeros would claim that they lost nothing.
  if (quality.samples + quality.lost_samples == 0) return "";
  return fmt::format("{} taken, {} lost; stacks: {} cut, {} incomplete; frames: {} of {} unnamed",
                     format_count(quality.samples), format_count(quality.lost_samples),
                     format_count(quality.cut_stacks), format_count(quality.broken_stacks),
                     format_count(quality.unnamed_frames), format_count(quality.frames));
}

std::string describe_logical_stacks(const ProfileInfo& info) {
  if (!has_logical_stacks(info)) return info.why_physical.empty() ? "" : "physical: " + info.why_physical;
  std::array<double, reach_figures.size()> counts{};
  for (size_t i = 0; i < counts.size(); ++i) counts[i] = figure_of(info, reach_figures[i]);
  const auto [endpoint, rooted, unawaited, broken] = counts;
  const double all = endpoint + rooted + unawaited + broken;
  if (all == 0) return "";
  std::string text = fmt::format("{} of the logical stacks are whole", format_share(endpoint + rooted, all));
  if (endpoint > 0) text += fmt::format(", and {} reach an endpoint", format_share(endpoint, all));
  if (unawaited > 0)
    text += fmt::format("; {} end at a task that nothing awaits", format_share(unawaited, all));
  if (broken > 0) text += fmt::format("; {} break", format_share(broken, all));
  return info.why_physical.empty() ? text : text + "; some processes have none: " + info.why_physical;
}

std::string_view without_program_folder(std::string_view command) {
  return command.substr(command.substr(0, command.find(' ')).rfind('/') + 1);
}

std::string subject_of(const ProfileInfo& info) {
  return printable(info.sample_type.empty() ? traits_of(info.kind).title : info.sample_type);
}

void add_fact(Heading& heading, const char* name, const std::string& text, bool is_warning = false) {
  if (!text.empty()) heading.facts.push_back({name, printable(text), is_warning});
}

std::string describe_set_aside(const Foreground& foreground, const Profile& aside) {
  const double value = aside.total().value;
  if (aside.info.kind == ProfileKind::Exceptions) {
    return fmt::format("{}, by await or `throw;`, which makes {} in all; the tables count first throws",
                       count_of(value, "time"), count_of(value + foreground.shown().total().value, "throw"));
  }
  const std::vector<PlaceRow> places = rows_by_place(aside);
  return fmt::format("{} that the main thread waited{} for the program to end; --by thread counts it",
                     format_duration(value), places.empty() ? "" : " in " + places.front().place.method);
}

std::string describe_warm_up(double share) {
  return fmt::format("compiling methods took {:.0f}% of the CPU time, so the program was still warming up",
                     100 * share);
}

std::string describe_basis(const Comparison& comparison) {
  const ProfileInfo& before = comparison.before().info;
  const ProfileInfo& after = comparison.after().info;
  if (comparison.is_per_second()) return "rates, by the second";
  if (before.exit_status && after.exit_status)
    return "totals, since each covers a command from start to exit";
  const bool lacks_duration = before.duration_ns == 0 || after.duration_ns == 0;
  return lacks_duration ? "totals, since a file does not give its duration" : "totals";
}

void add_compared_recording(Heading& heading, const char* name, const ProfileInfo& info) {
  std::string text(without_program_folder(info.command));
  for (const std::string& part : {info.runtime, describe_time(info)}) {
    if (!part.empty()) text += (text.empty() ? "" : "; ") + part;
  }
  add_fact(heading, name, text);
  add_fact(heading, "Samples", describe_quality(info.quality), info.quality.lost_samples > 0);
  for (const std::string& note : info.notes) add_fact(heading, "Note", note, true);
}

}  // namespace

Heading heading_of(const ProfileInfo& info, const std::string& subject) {
  Heading heading{subject};
  if (!info.command.empty()) heading.title += " of " + printable(without_program_folder(info.command));
  if (info.pid != 0) heading.title += fmt::format(" (PID {})", info.pid);
  add_fact(heading, "Runtime", info.runtime);
  add_fact(heading, "Probes", info.route);
  add_fact(heading, "Recorded", describe_time(info));
  return heading;
}

Heading heading_of(const Profile& profile) {
  const ProfileInfo& info = profile.info;
  Heading heading = heading_of(info, subject_of(info));
  if (const size_t processes = count_processes(profile); processes > 1)
    heading.facts.insert(heading.facts.begin(), {"Processes", format_count(processes)});
  if (const double files = figure_of(info, files_figure); files > 0)
    add_fact(heading, "Files", format_count(files));
  if (info.kind == ProfileKind::Waits) {
    add_fact(heading, "Looks",
             fmt::format("{} at the threads, {} at the heap", format_count(figure_of(info, "looks")),
                         format_count(figure_of(info, "heap_looks"))));
    for (const std::string& note : info.notes) add_fact(heading, "Note", note, true);
    return heading;
  }
  add_fact(heading, info.figures.contains("references") ? "Reachable" : "Total", describe_total(profile));
  for (const Fact& fact : memory_facts(info)) add_fact(heading, fact.name.c_str(), fact.text);
  add_fact(heading, "Of that", describe_special_heaps(profile));
  add_fact(heading, "Samples", describe_quality(info.quality), info.quality.lost_samples > 0);
  add_fact(heading, "Stacks", describe_logical_stacks(info));
  if (info.cost_ns > 0 && info.duration_ns > 0) {
    add_fact(heading, "Cost",
             fmt::format("about {} of the target's time, which is {} of one core",
                         format_duration(info.cost_ns), format_share(info.cost_ns, info.duration_ns)));
  }
  if (const auto share = large_jit_share(profile)) add_fact(heading, "JIT", describe_warm_up(*share));
  if (info.exit_status.value_or(0) != 0)
    add_fact(heading, "Note", fmt::format("the command failed, with status {}", info.exit_status.value_or(0)),
             true);
  for (const std::string& note : info.notes) add_fact(heading, "Note", note, true);
  return heading;
}

Heading heading_of(const Foreground& foreground) {
  Heading heading = heading_of(foreground.shown());
  const Profile* aside = foreground.set_aside();
  const auto total = std::ranges::find(heading.facts, "Total", &Fact::name);
  if (!aside || total == heading.facts.end()) return heading;
  heading.facts.insert(total + 1, {aside->info.kind == ProfileKind::Exceptions ? "Rethrown" : "Left out",
                                   describe_set_aside(foreground, *aside)});
  return heading;
}

std::vector<std::string> caveats_of(const Comparison& comparison) {
  std::vector<std::string> caveats;
  const auto add = [&](const char* which, const ProfileInfo& info, std::optional<double> jit_share) {
    if (jit_share) {
      caveats.push_back(
          fmt::format("{}: {}{}", which, describe_warm_up(*jit_share),
                      comparison.is_per_second() ? "; its rates are not those of the warm program" : ""));
    }
    if (const int status = info.exit_status.value_or(0); status != 0)
      caveats.push_back(fmt::format(
          "{}: the command failed, with status {}, and may not have done all its work", which, status));
  };
  const ProfileInfo& before = comparison.before().info;
  const ProfileInfo& after = comparison.after().info;
  add("before", before, comparison.jit_share_before());
  add("after", after, comparison.jit_share_after());
  if (comparison.is_per_second() && before.exit_status.has_value() != after.exit_status.has_value())
    caveats.emplace_back("only one is known to cover a whole run; if both do, add --compare totals");
  return caveats;
}

Heading heading_of(const Comparison& comparison) {
  Heading heading{subject_of(comparison.both().info) + ": before and after"};
  add_compared_recording(heading, "Before", comparison.before().info);
  add_compared_recording(heading, "After", comparison.after().info);
  const Change total = comparison.total();
  const bool has_margin = total.margin > 0 && total.before > 0;
  add_fact(heading, "Total",
           fmt::format("{} before, {} after: {}{}", format_compared(comparison, total.before),
                       format_compared(comparison, total.after), format_growth(total),
                       has_margin ? " ±" + format_share(total.margin, total.before) : ""));
  if (comparison.both().info.kind != ProfileKind::Heap)
    add_fact(heading, "Compared", describe_basis(comparison));
  for (const std::string& caveat : caveats_of(comparison)) add_fact(heading, "Note", caveat, true);
  return heading;
}

std::string format_compared(const Comparison& comparison, double value) {
  const Unit unit = traits_of(comparison.both().info.kind).unit;
  return comparison.is_per_second() ? format_rate(value, comparison.both().info) : format_value(value, unit);
}

std::string format_growth(const Change& change) {
  if (change.before == 0 && change.after > 0) return "new";
  if (change.after == 0 && change.before > 0) return "gone";
  return (change.delta() >= 0 ? "+" : "") + format_share(change.delta(), change.before);
}

}  // namespace clrprobe
