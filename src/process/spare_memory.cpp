#include "process/spare_memory.h"

#include <fcntl.h>
#include <algorithm>
#include <array>
#include <filesystem>

#include "base/file_descriptor.h"
#include "base/text.h"

namespace clrprobe {
namespace {

std::string content_of(const std::filesystem::path& path) {
  return FileDescriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)).read_up_to(1 << 16).value_or("");
}

struct CgroupFiles {
  std::string_view controllers;
  const char *root, *limit, *usage, *reclaimable;
};

}  // namespace

uint64_t spare_memory_bytes() {
  constexpr std::array<CgroupFiles, 2> versions{
      {{"::", "/sys/fs/cgroup", "memory.max", "memory.current", "inactive_file"},
       {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.usage_in_bytes",
        "total_inactive_file"}}};
  uint64_t spare = 1024 * number_named(content_of("/proc/meminfo"), "MemAvailable:");
  const std::string own = content_of("/proc/self/cgroup");
  for (const std::string_view line : split(own, '\n')) {
    for (const CgroupFiles& files : versions) {
      const size_t at = line.find(files.controllers);
      if (at == std::string::npos) continue;
      for (std::filesystem::path group(line.substr(at + files.controllers.size()));;
           group = group.parent_path()) {
        const std::filesystem::path folder = files.root / group.relative_path();
        const uint64_t used = parse_unsigned(trim(content_of(folder / files.usage))).value_or(0);
        const uint64_t needed =
            used - std::min(used, number_named(content_of(folder / "memory.stat"), files.reclaimable));
        if (const auto limit = parse_unsigned(trim(content_of(folder / files.limit))))
          spare = std::min(spare, *limit - std::min(*limit, needed));
        if (!group.has_relative_path()) break;
      }
    }
  }
  return spare;
}

}  // namespace clrprobe
