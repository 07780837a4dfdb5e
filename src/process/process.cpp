#include "process/process.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <linux/magic.h>
#include <linux/openat2.h>
#include <poll.h>
#include <sys/statfs.h>
#include <sys/syscall.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <limits>

#include <map>
#include "base/clock.h"
#include "base/error.h"
#include "base/resources.h"
#include "base/text.h"

namespace clrprobe {
namespace {

// Room for the maps of a process at several times the kernel's default limit of 65,530 mappings.
constexpr size_t max_proc_file_bytes = size_t{64} << 20;

FileDescriptor open_proc_directory(pid_t id) {
  return FileDescriptor(open(fmt::format("/proc/{}", id).c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC));
}

std::string read_in(const FileDescriptor& directory, const std::string& name) {
  const FileDescriptor file(openat(directory.get(), name.c_str(), O_RDONLY | O_CLOEXEC));
  return file.read_up_to(max_proc_file_bytes).value_or("");
}

// A thread that has exited has no program.
bool has_exited_at(const FileDescriptor& directory, const std::string& thread) {
  char first = 0;
  return readlinkat(directory.get(), (thread + "/exe").c_str(), &first, 1) < 0 &&
         (errno == ENOENT || errno == ESRCH);
}

pid_t innermost_id(std::string_view status, pid_t outer_id) {
  const auto ids = split(status_field(status, "NSpid"), '\t');
  return ids.empty() ? outer_id : static_cast<pid_t>(parse_unsigned(ids.back()).value_or(outer_id));
}

// Reading one of their files can act: /proc/kmsg and trace_pipe give each message only once.
bool is_kernel_interface(const FileDescriptor& path) {
  constexpr std::array<uint32_t, 10> kinds = {
      PROC_SUPER_MAGIC,   SYSFS_MAGIC,         DEBUGFS_MAGIC, TRACEFS_MAGIC,  SECURITYFS_MAGIC,
      CGROUP_SUPER_MAGIC, CGROUP2_SUPER_MAGIC, BPF_FS_MAGIC,  EFIVARFS_MAGIC, NSFS_MAGIC};
  struct statfs system {};
  return fstatfs(path.get(), &system) == 0 &&
         std::ranges::count(kinds, static_cast<uint32_t>(system.f_type)) > 0;
}

}  // namespace

// Opening a FIFO can block and opening a device can act, so the type is checked on a path descriptor.
FileDescriptor reopen_if_regular(const FileDescriptor& path) {
  struct stat status {};
  if (!path || fstat(path.get(), &status) != 0) return {};
  if (!S_ISREG(status.st_mode) || is_kernel_interface(path)) {
    errno = EINVAL;
    return {};
  }
  // O_NONBLOCK: a lease that the target holds on the file must not stall us.
  return FileDescriptor(open(descriptor_path(path).c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
}

Process::Process(pid_t pid)
    : pid_(pid),
      pidfd_(static_cast<int>(syscall(SYS_pidfd_open, pid, 0))),
      directory_(open_proc_directory(pid)) {
  const std::string status = read_in(directory_, "status");
  const auto owner = parse_unsigned(status_field(status, "Tgid"));
  if (owner && *owner != static_cast<uint64_t>(pid)) {
    throw Error(fmt::format("{} is the id of a thread, not of a process", pid),
                fmt::format("use its process: -p {}", *owner));
  }
  // The pidfd was opened first, so if it is alive now, the directory is that of the same process.
  if (!owner || !pidfd_ || has_exited()) {
    throw Error(fmt::format("no process has PID {}", pid), "list the .NET processes with `clrprobe ps`");
  }
  inner_pid_ = innermost_id(status, pid);
  memory_ = FileDescriptor(openat(live_directory().get(), "mem", O_RDONLY | O_CLOEXEC));
  if (!memory_ && errno == ESRCH) {
    throw Error(fmt::format("process {} is not a .NET process: it has no memory of its own", pid),
                "list the .NET processes with `clrprobe ps`");
  }
  if (!memory_) {
    const int cause = errno;
    throw system_error(fmt::format("cannot read the memory of process {}", pid), cause,
                       "run clrprobe as root, with sudo");
  }
}

bool Process::has_exited() const {
  pollfd exit_event{.fd = pidfd_.get(), .events = POLLIN};
  return poll(&exit_event, 1, 0) > 0;
}

bool Process::memory_is_gone() const {
  // While the address space lives, its unmapped first page gives an error; afterwards, end of file.
  char byte = 0;
  return pread(memory_.get(), &byte, 1, 0) == 0;
}

void Process::follow_exec() {
  if (FileDescriptor memory(openat(live_directory().get(), "mem", O_RDONLY | O_CLOEXEC)); memory)
    memory_ = std::move(memory);
}

size_t Process::read_some(uint64_t address, std::span<uint8_t> into) const {
  if (address > static_cast<uint64_t>(std::numeric_limits<off_t>::max())) return 0;
  return std::max<ssize_t>(pread(memory_.get(), into.data(), into.size(), static_cast<off_t>(address)), 0);
}

std::vector<Mapping> Process::mappings() const {
  return parse_mappings(read_proc_file("maps"), read_proc_link("root"));
}

bool Process::still_has(const Mapping& mapping) const {
  const std::string link =
      read_proc_link(fmt::format("map_files/{:x}-{:x}", mapping.start, mapping.end).c_str());
  return base_name(link).starts_with(base_name(mapping.path));
}

std::string Process::executable_path() const {
  return std::string(path_from_root(read_proc_link("exe"), read_proc_link("root")));
}

std::string Process::read_proc_link(const char* name) const {
  std::error_code ignored;
  return std::filesystem::read_symlink(std::filesystem::path(descriptor_path(live_directory())) / name,
                                       ignored);
}

std::string Process::command_line() const {
  constexpr size_t max_length = 4096;
  std::string line = read_proc_file("cmdline").substr(0, max_length);
  std::ranges::replace(line, '\0', ' ');
  return std::string(trim(line));
}

std::string Process::name() const {
  return std::string(trim(read_in(directory_, "comm")));
}

std::string Process::program_name() const {
  constexpr size_t max_length = 64;
  constexpr std::string_view ending = ".dll";
  const std::string line = read_proc_file("cmdline");
  const std::vector<std::string_view> arguments = split(line, '\0');
  std::string_view program = arguments.empty() ? "" : base_name(arguments.front());
  const auto assembly =
      std::ranges::find_if(arguments, [&](std::string_view word) { return word.ends_with(ending); });
  if (program == "dotnet" && assembly != arguments.end())
    program = base_name(assembly->substr(0, assembly->size() - ending.size()));
  return program.empty() ? name() : std::string(program.substr(0, max_length));
}

bool Process::is_stopped() const {
  return status_field(read_proc_file("status"), "State").starts_with('T');
}

std::optional<std::string> Process::environment_variable(std::string_view name) const {
  const std::string environment = read_proc_file("environ");
  const std::string prefix = fmt::format("{}=", name);
  for (std::string_view entry : split(environment, '\0')) {
    if (entry.starts_with(prefix)) return std::string(entry.substr(prefix.size()));
  }
  return std::nullopt;
}

uint64_t Process::start_ticks() const {
  // Field 2, the name, may hold spaces and parentheses, so count from its end.
  constexpr size_t start_time_after_name = 19;
  const std::string stat = read_in(directory_, "stat");
  const auto fields = split(std::string_view(stat).substr(stat.rfind(')') + 1), ' ');
  return fields.size() > start_time_after_name ? parse_unsigned(fields[start_time_after_name]).value_or(0)
                                               : 0;
}

uint64_t Process::start_unix_ns() const {
  const uint64_t boot_unix_ns = clock_ns(CLOCK_REALTIME) - clock_ns(CLOCK_BOOTTIME);
  return boot_unix_ns + start_ticks() * (ns_per_second / sysconf(_SC_CLK_TCK));
}

std::vector<pid_t> Process::thread_ids() const {
  return list_ids(descriptor_path(directory_) + "/task");
}

pid_t Process::inner_thread_id(pid_t tid) const {
  return innermost_id(read_in(directory_, fmt::format("task/{}/status", tid)), tid);
}

std::string Process::thread_name(pid_t tid) const {
  return std::string(trim(read_in(directory_, fmt::format("task/{}/comm", tid))));
}

bool Process::main_thread_has_exited() const {
  return has_exited_at(directory_, ".");
}

pid_t Process::lasting_thread() const {
  const auto is_alive = [this](pid_t tid) { return !has_exited_at(directory_, fmt::format("task/{}", tid)); };
  if (lasting_thread_ != 0 && is_alive(lasting_thread_)) return lasting_thread_;
  // They are listed oldest first. The runtime's finalizer thread never ends.
  std::vector<pid_t> threads = thread_ids();
  auto chosen =
      std::ranges::find(threads, finalizer_thread_name, [this](pid_t tid) { return thread_name(tid); });
  if (chosen == threads.end()) chosen = std::ranges::find_if(threads, is_alive);
  return lasting_thread_ = chosen == threads.end() ? pid_ : *chosen;
}

// What /proc tells of memory and files, it takes from the thread whose directory is asked.
const FileDescriptor& Process::live_directory() const {
  if (!main_thread_has_exited()) return directory_;
  if (thread_directory_ && !has_exited_at(thread_directory_, ".")) return thread_directory_;
  const pid_t tid = lasting_thread();
  // Unlike task/TID, this one has map_files. If the thread is still ours afterwards, its id was not reused.
  FileDescriptor directory = open_proc_directory(tid);
  if (has_exited_at(directory_, fmt::format("task/{}", tid))) return directory_;
  return thread_directory_ = std::move(directory);
}

uint64_t Process::processor_time_ns() const {
  clockid_t clock = 0;
  return clock_getcpuclockid(pid_, &clock) == 0 ? clock_ns(clock) : 0;
}

std::string Process::read_proc_file(const std::string& name) const {
  return read_in(live_directory(), name);
}

std::optional<struct stat> Process::stat_proc_file(const std::string& name) const {
  struct stat status {};
  if (fstatat(live_directory().get(), name.c_str(), &status, 0) != 0) return std::nullopt;
  return status;
}

FileDescriptor Process::open_mapped_file(const Mapping& mapping) const {
  const std::string name = fmt::format("map_files/{:x}-{:x}", mapping.start, mapping.end);
  return reopen_if_regular(FileDescriptor(openat(live_directory().get(), name.c_str(), O_PATH | O_CLOEXEC)));
}

FileDescriptor Process::open_file(const std::string& path) const {
  return reopen_if_regular(locate(path));
}

FileDescriptor Process::locate(const std::string& path) const {
  const FileDescriptor root(openat(live_directory().get(), "root", O_PATH | O_DIRECTORY | O_CLOEXEC));
  if (!root) return {};
  open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
  return FileDescriptor(static_cast<int>(syscall(SYS_openat2, root.get(), path.c_str(), &how, sizeof how)));
}

std::string_view status_field(std::string_view status, std::string_view name) {
  for (std::string_view line : split(status, '\n')) {
    if (line.starts_with(name) && line.substr(name.size()).starts_with(':')) {
      return trim(line.substr(name.size() + 1));
    }
  }
  return {};
}

std::vector<pid_t> list_ids(const std::string& directory) {
  std::vector<pid_t> ids;
  std::error_code error;
  for (std::filesystem::directory_iterator it(directory, error), end; it != end; it.increment(error)) {
    if (const auto id = parse_unsigned(it->path().filename().native()))
      ids.push_back(static_cast<pid_t>(*id));
  }
  throw_if_exhausted(error.value());
  return ids;
}

std::string descriptor_path(const FileDescriptor& file) {
  return fmt::format("/proc/self/fd/{}", file.get());
}

std::vector<pid_t> descendants_of(pid_t pid) {
  std::multimap<uint64_t, pid_t> children;
  for (const pid_t each : list_ids("/proc")) {
    const std::string status = read_in(open_proc_directory(each), "status");
    children.emplace(parse_unsigned(status_field(status, "PPid")).value_or(0), each);
  }
  std::vector<pid_t> found = {pid};
  for (size_t i = 0; i < found.size(); ++i) {
    while (auto child = children.extract(found[i])) found.push_back(child.mapped());
  }
  return {found.begin() + 1, found.end()};
}

}  // namespace clrprobe
