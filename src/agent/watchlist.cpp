#include "agent/watchlist.h"

#include <fmt/format.h>
#include <fnmatch.h>
#include <algorithm>

#include "agent/identity.h"
#include "profile/markers.h"
#include "runtime/discovery.h"

namespace clrprobe {
namespace {

bool label_fits(const Labels& labels, const char* name, const std::string& pattern) {
  const auto label = labels.find(name);
  return label != labels.end() && fnmatch(pattern.c_str(), label->second.c_str(), FNM_CASEFOLD) == 0;
}

template <typename Entry, typename Test>
bool fits_any(const std::vector<Entry>& entries, const Test& fits) {
  return entries.empty() || std::ranges::any_of(entries, fits);
}

}  // namespace

bool ProcessChoice::fits_place(const Labels& labels) const {
  // A shorter one, such as "db", is meant as a name.
  constexpr size_t least_id_length = 6;
  const auto is_container = [&](const std::string& pattern) {
    return label_fits(labels, container_label, pattern) ||
           (pattern.size() >= least_id_length && pattern.find_first_of("*?[") == std::string::npos &&
            label_fits(labels, container_id_label, pattern + "*"));
  };
  return fits_any(containers, is_container) &&
         fits_any(pods, [&](const std::string& pattern) { return label_fits(labels, pod_label, pattern); }) &&
         fits_any(namespaces,
                  [&](const std::string& pattern) { return label_fits(labels, namespace_label, pattern); });
}

void Watchlist::scan() {
  std::vector<pid_t> pids = list_ids("/proc");
  std::ranges::sort(pids);
  std::erase_if(verdicts_, [&](const auto& each) { return !std::ranges::binary_search(pids, each.first); });
  counts_.left_out = 0;
  for (const pid_t pid : pids) {
    if (pid != getpid() && !targets_.contains(pid) && has_several_threads(pid)) consider(pid, false);
  }
}

void Watchlist::consider(pid_t pid, bool is_known_as_dotnet) {
  if (targets_.contains(pid)) return;
  error_of([&] {
    const Process process(pid);
    Verdict& verdict = verdicts_[pid];
    if (const uint64_t ticks = process.start_ticks(); verdict.start_ticks != ticks) verdict = {ticks, 0};
    if (!is_known_as_dotnet && monotonic_ns() < verdict.retry_ns) return;

    const std::string command = process.command_line();
    const bool is_wanted =
        fits_any(options_.choice.commands, [&](const Regex& each) { return each.is_found_in(command); }) &&
        (is_known_as_dotnet || is_dotnet(pid));
    Labels labels = is_wanted ? identify(process, options_.host) : Labels();
    verdict.retry_ns = Recorder::never;
    if (!is_wanted || !options_.choice.fits_place(labels)) return;
    if (targets_.size() >= options_.max_processes) {
      verdict.retry_ns = 0;
      if (counts_.left_out++ == 0)
        notify(fmt::format("leaving out process {} and any further ones: --max-processes is {}", pid,
                           options_.max_processes));
      return;
    }
    targets_[pid] = std::move(labels);
    engine_.add(pid, {.names = options_.names});
  });
}

void Watchlist::handle(const EngineEvent& event) {
  if (event.type == EngineEvent::Type::Descendant) return consider(event.pid, true);
  if (event.type == EngineEvent::Type::Ended) return on_end(event);
  if (event.error) return on_failure(event, *event.error);
  ++counts_.attached;
  targets_[event.pid][runtime_label] = event.runtime_version;
  notify(fmt::format("recording {} ({})", title_of(event.pid), event.runtime));
  for (const std::string& warning : event.warnings) notify(warning);
}

void Watchlist::on_failure(const EngineEvent& event, const Error& error) {
  // One that is over before it could be attached is no failure.
  if (!has_several_threads(event.pid)) return;
  ++counts_.failures;
  notify(fmt::format("{}: {}{}{}", title_of(event.pid), error.what(),
                     error.next_step().empty() ? "" : "; next step: ", error.next_step()));
}

void Watchlist::on_end(const EngineEvent& event) {
  constexpr uint64_t first_retry_ns = 30 * ns_per_second;
  constexpr uint32_t max_doublings = 10;
  if (event.is_gone && event.has_started) notify(fmt::format("{} has ended", title_of(event.pid)));
  targets_.erase(event.pid);
  if (event.is_gone) verdicts_.erase(event.pid);
  if (!event.new_program.empty()) return consider(event.pid, false);
  if (const auto verdict = verdicts_.find(event.pid); verdict != verdicts_.end())
    verdict->second.retry_ns =
        monotonic_ns() + (first_retry_ns << std::min(verdict->second.failures++, max_doublings));
}

std::string Watchlist::title_of(pid_t pid) const {
  std::string title = fmt::format("process {}", pid);
  const auto target = targets_.find(pid);
  if (target == targets_.end()) return title;
  for (const auto& [name, before] : {std::pair(service_label, ", "), {pod_label, " in pod "}}) {
    if (const auto label = target->second.find(name); label != target->second.end())
      title += before + label->second;
  }
  return title;
}

}  // namespace clrprobe
