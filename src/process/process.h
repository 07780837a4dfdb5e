#pragma once

#include <sys/stat.h>
#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_descriptor.h"
#include "base/memory.h"
#include "process/mapping.h"

namespace clrprobe {

// A live process, held by descriptors so that a reused PID can never be mistaken for it.
// Nothing here writes to the process or stops it.
class Process : public Memory {
 public:
  // Throws for an unknown PID, a thread's id, or a process that we may not read.
  explicit Process(pid_t pid);

  pid_t pid() const { return pid_; }
  // Its PID in its own PID namespace.
  pid_t inner_pid() const { return inner_pid_; }
  // Becomes readable when the process exits.
  const FileDescriptor& pidfd() const { return pidfd_; }
  bool has_exited() const;
  // Its last thread has let go of its memory.
  bool is_ending() const { return main_thread_has_exited() && &live_directory() == &directory_; }
  // True once the address space that we opened is gone: after an exit, and after an exec.
  bool memory_is_gone() const;

  // Opens the address space of the program that the process has become.
  void follow_exec();

  size_t read_some(uint64_t address, std::span<uint8_t> into) const override;

  std::vector<Mapping> mappings() const;
  // Whether a file of that name is still mapped at exactly that place. It reads no more of the maps.
  bool still_has(const Mapping& mapping) const;
  // As the process sees it.
  std::string executable_path() const;
  std::string command_line() const;
  std::string name() const;
  // What its owner calls it: "Shop" for `dotnet /app/Shop.dll`, and for `/app/Shop`.
  std::string program_name() const;
  // By a signal; it goes on at SIGCONT.
  bool is_stopped() const;
  // From the environment that the process started with.
  std::optional<std::string> environment_variable(std::string_view name) const;
  // Field 22 of /proc/PID/stat: clock ticks from boot to the start of the process.
  uint64_t start_ticks() const;
  uint64_t start_unix_ns() const;
  std::vector<pid_t> thread_ids() const;
  pid_t inner_thread_id(pid_t tid) const;
  std::string thread_name(pid_t tid) const;
  // A native host may end its main thread and live on.
  bool main_thread_has_exited() const;
  // A live thread, and if it can be told, one that lives as long as the process.
  pid_t lasting_thread() const;
  // Of all its threads, past and present.
  uint64_t processor_time_ns() const;

  // A file under /proc/PID; empty if it cannot be read.
  std::string read_proc_file(const std::string& name) const;
  std::optional<struct stat> stat_proc_file(const std::string& name) const;

  // These two give a regular file, open for reading, or no descriptor and errno.
  // The very file that is mapped, even if it was deleted or replaced.
  FileDescriptor open_mapped_file(const Mapping& mapping) const;
  // A path as the process sees it. No symlink or ".." leads out of its root.
  FileDescriptor open_file(const std::string& path) const;
  // The same lookup for a file of any type, as an O_PATH descriptor.
  FileDescriptor locate(const std::string& path) const;

 private:
  std::string read_proc_link(const char* name) const;
  const FileDescriptor& live_directory() const;

  pid_t pid_;
  pid_t inner_pid_ = 0;
  FileDescriptor pidfd_;
  FileDescriptor directory_;
  FileDescriptor memory_;
  mutable pid_t lasting_thread_ = 0;
  mutable FileDescriptor thread_directory_;
};

// Older runtimes do not name it.
inline constexpr std::string_view finalizer_thread_name = ".NET Finalizer";

// The value of a "Name:" line of /proc/PID/status.
std::string_view status_field(std::string_view status, std::string_view name);

// The numeric names in a /proc directory.
std::vector<pid_t> list_ids(const std::string& directory);

// Opens for reading what an O_PATH descriptor stands for. EINVAL if that is not a regular file,
// or only poses as one, as those of /proc and /sys do.
FileDescriptor reopen_if_regular(const FileDescriptor& path);

// A path by which the kernel finds exactly this open file.
std::string descriptor_path(const FileDescriptor& file);

// The processes below this one, at any depth.
std::vector<pid_t> descendants_of(pid_t pid);

}  // namespace clrprobe
