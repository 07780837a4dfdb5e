#include "process/cgroup.h"

#include <fcntl.h>
#include <algorithm>
#include <filesystem>
#include <vector>

#include "base/file_descriptor.h"
#include "base/text.h"

namespace clrprobe {
namespace {

std::string content_of(const std::filesystem::path& path) {
  return FileDescriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)).read_up_to(1 << 16).value_or("");
}

std::optional<uint64_t> number_in(const std::filesystem::path& path) {
  return parse_unsigned(trim(content_of(path)));
}

// Those of its groups with that controller, and of their ancestors. A line reads "ID:CONTROLLERS:PATH".
std::vector<std::filesystem::path> group_folders(std::string_view groups, std::string_view root,
                                                 std::string_view controller) {
  std::vector<std::filesystem::path> folders;
  for (const std::string_view line : split(groups, '\n')) {
    const size_t first = line.find(':');
    const size_t second = line.find(':', first + 1);
    if (second == std::string_view::npos || line.substr(second + 1).starts_with("/..")) continue;
    const auto controllers = split(line.substr(first + 1, second - first - 1), ',');
    if (!controllers.empty() && std::ranges::count(controllers, controller) == 0) continue;
    const std::filesystem::path top = std::filesystem::path(root) / (controllers.empty() ? "" : controller);
    for (std::filesystem::path group(line.substr(second + 1));; group = group.parent_path()) {
      folders.push_back(top / group.relative_path());
      if (!group.has_relative_path()) break;
    }
  }
  return folders;
}

}  // namespace

std::optional<MemoryLimit> memory_limit_of(std::string_view groups, std::string_view root) {
  // Version 1 writes "no limit" as a huge number.
  constexpr uint64_t unlimited = uint64_t{1} << 62;
  const auto spare = [](const MemoryLimit& of) { return of.limit - std::min(of.limit, of.needed); };
  std::optional<MemoryLimit> tightest;
  for (const std::filesystem::path& folder : group_folders(groups, root, "memory")) {
    const auto old_limit = number_in(folder / "memory.limit_in_bytes");
    const uint64_t limit = old_limit.value_or(number_in(folder / "memory.max").value_or(unlimited));
    if (limit >= unlimited) continue;
    const uint64_t used =
        number_in(folder / (old_limit ? "memory.usage_in_bytes" : "memory.current")).value_or(0);
    const uint64_t files =
        number_named(content_of(folder / "memory.stat"), old_limit ? "total_inactive_file" : "inactive_file");
    const MemoryLimit found{limit, used - std::min(used, files)};
    if (!tightest || spare(found) < spare(*tightest)) tightest = found;
  }
  return tightest;
}

std::optional<CpuLimit> cpu_limit_of(std::string_view groups, std::string_view root) {
  std::optional<CpuLimit> tightest;
  for (const std::filesystem::path& folder : group_folders(groups, root, "cpu")) {
    const std::string both = content_of(folder / "cpu.max");
    const auto words = split(trim(both), ' ');
    const auto quota = words.size() == 2 ? parse_unsigned(words[0]) : number_in(folder / "cpu.cfs_quota_us");
    const auto period =
        words.size() == 2 ? parse_unsigned(words[1]) : number_in(folder / "cpu.cfs_period_us");
    if (!quota || !period || *period == 0) continue;
    const std::string counts = content_of(folder / "cpu.stat");
    const CpuLimit found{static_cast<double>(*quota) / static_cast<double>(*period),
                         number_named(counts, "nr_periods"), number_named(counts, "nr_throttled")};
    if (!tightest || found.cores < tightest->cores) tightest = found;
  }
  return tightest;
}

uint64_t spare_memory_bytes() {
  const uint64_t of_machine = 1024 * number_named(content_of("/proc/meminfo"), "MemAvailable:");
  const auto group = memory_limit_of(content_of("/proc/self/cgroup"));
  return group ? std::min(of_machine, group->limit - std::min(group->limit, group->needed)) : of_machine;
}

}  // namespace clrprobe
