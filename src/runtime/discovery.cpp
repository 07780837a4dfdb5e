#include "runtime/discovery.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <tuple>

#include "base/error.h"
#include "base/text.h"
#include "process/container.h"
#include "runtime/deployment.h"
#include "runtime/runtime.h"

namespace clrprobe {

bool has_several_threads(pid_t pid) {
  constexpr size_t max_status_bytes = 1 << 20;
  const FileDescriptor file(open(fmt::format("/proc/{}/status", pid).c_str(), O_RDONLY | O_CLOEXEC));
  const std::string status = file.read_up_to(max_status_bytes).value_or("");
  return parse_unsigned(status_field(status, "Threads")).value_or(0) > 1;
}

namespace {

class ProcessSearch {
 public:
  // False if the process may not be read. Throws if it cannot be opened at all.
  bool inspect(pid_t pid, std::vector<DotnetProcess>& found) {
    const Process process(pid);
    std::vector<Mapping> code = process.mappings();
    std::erase_if(code, [this](const Mapping& mapping) {
      return !mapping.executable || mapping.shared || mapping.inode == 0 ||
             other_files_.contains({mapping.device, mapping.inode, mapping.path});
    });
    if (code.empty()) return true;
    if (!process.open_mapped_file(code.front()) && (errno == EPERM || errno == EACCES)) return false;

    DotnetProcess row{pid, process.inner_pid(), container_id_in(process.read_proc_file("cgroup")),
                      process.command_line()};
    try {
      const auto runtime = Runtime::find(process);
      if (!runtime) {
        remember_as_other_files(process, code);
        return true;
      }
      row.version = runtime->version().text();
      row.deployment = deployment_of(*runtime);
      row.gc = runtime->uses_server_gc() ? "server" : "workstation";
    } catch (const Error&) {
      // An unrecognised build is still listed; doctor tells the cause.
    }
    if (!process.has_exited()) found.push_back(std::move(row));
    return true;
  }

 private:
  void remember_as_other_files(const Process& process, const std::vector<Mapping>& code) {
    // The files of a process that is gone could not be opened, so nothing was learnt about them.
    if (process.memory_is_gone()) return;
    for (const Mapping& mapping : code) other_files_.emplace(mapping.device, mapping.inode, mapping.path);
  }

  // Files known not to be a runtime, so that a thousand workers of one server cost one look.
  // The path is part of the key because subvolumes of btrfs repeat inode numbers on one device.
  std::set<std::tuple<uint64_t, uint64_t, std::string>> other_files_;
};

}  // namespace

Discovery find_dotnet_processes() {
  std::vector<pid_t> pids = list_ids("/proc");
  std::ranges::sort(pids);
  Discovery discovery;
  ProcessSearch search;
  for (const pid_t pid : pids) {
    if (!has_several_threads(pid)) continue;
    try {
      if (!search.inspect(pid, discovery.processes)) ++discovery.unreadable;
    } catch (const Error&) {
      if (has_several_threads(pid)) ++discovery.unreadable;
    }
  }
  return discovery;
}

}  // namespace clrprobe
