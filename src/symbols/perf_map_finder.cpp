#include "symbols/perf_map_finder.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

namespace clrprobe {
namespace {

std::string perf_map_limits() {
  return fmt::format("it has more than {} MB, {} lines or {} entries", PerfMap::max_file_bytes >> 20,
                     PerfMap::max_lines, PerfMap::max_entries);
}

}  // namespace

PerfMapFinder::PerfMapFinder(const Process& process, const std::string& users_path, bool reads_environment)
    : process_(process), path_(users_path), reads_environment_(reads_environment) {
  if (path_.empty()) return;
  const std::string attempt = fmt::format("cannot use the perf map {}", path_);
  const std::string next_step = "name another file, or leave out --perf-map";
  FileDescriptor file = reopen_if_regular(FileDescriptor(open(path_.c_str(), O_PATH | O_CLOEXEC)));
  if (!file && errno == EINVAL) throw Error(attempt + ": it is not a regular file", next_step);
  if (!file) throw system_error(attempt, errno, next_step);
  if (map_.emplace(std::move(file)).is_too_large())
    throw Error(attempt + ": " + perf_map_limits(), next_step);
  if (map_->has_only_other_text()) {
    throw Error(attempt + ": it has no whole line of the form ADDRESS SIZE NAME",
                "save it as UTF-8 with a line end after each line, or " + next_step);
  }
}

PerfMap* PerfMapFinder::map() {
  if (!map_ && monotonic_ns() >= next_look_ns_) {
    look_in_target();
    next_look_ns_ = monotonic_ns() + 100 * ns_per_ms;
  }
  return map_ && !map_->is_too_large() ? &*map_ : nullptr;
}

std::set<std::string> PerfMapFinder::warnings() {
  std::set<std::string> all = passed_over_;
  if (map_ && map_->is_too_large()) {
    all.insert(fmt::format("the perf map {} was ignored: {}", path_, perf_map_limits()));
  } else if (map_ && map_->ends_in_half_a_line()) {
    all.insert(fmt::format("the last line of the perf map {} was left out: it has no line end", path_));
  }
  return all;
}

void PerfMapFinder::look_in_target() {
  // Up to .NET 5 the runtime heeds TMPDIR, and after it a setting of its own.
  std::vector<std::string> folders;
  for (const char* variable : {"DOTNET_PerfMapJitDumpPath", "COMPlus_PerfMapJitDumpPath", "TMPDIR"}) {
    if (!reads_environment_) break;
    if (auto folder = process_.environment_variable(variable)) folders.push_back(*std::move(folder));
  }
  folders.emplace_back("/tmp");
  for (const std::string& folder : folders) {
    const std::string path = fmt::format("{}/perf-{}.map", folder, process_.inner_pid());
    FileDescriptor file = process_.open_file(path);
    if (!file && errno != EINVAL) continue;
    if (const auto objection = objection_to(file)) {
      passed_over_.insert(fmt::format("the perf map {} was ignored: {}", path, *objection));
      continue;
    }
    map_.emplace(std::move(file));
    path_ = path;
    return;
  }
}

std::optional<std::string> PerfMapFinder::objection_to(const FileDescriptor& file) const {
  // File times and the process's start both come from coarse clocks.
  constexpr uint64_t clock_slack_ns = 30 * ns_per_ms;
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) return "it is not a regular file";
  const uint64_t written_ns = status.st_mtim.tv_sec * ns_per_second + status.st_mtim.tv_nsec;
  if (written_ns + clock_slack_ns < process_.start_unix_ns()) return "it is older than the process";
  // In a shared /tmp, anyone could have put it there.
  const std::string process_status = process_.read_proc_file("status");
  const auto owners = split(status_field(process_status, "Uid"), '\t');
  if (status.st_uid != 0 && std::ranges::count(owners, std::to_string(status.st_uid)) == 0) {
    return "it belongs to another user";
  }
  return std::nullopt;
}

}  // namespace clrprobe
