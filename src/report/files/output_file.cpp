#include "report/files/output_file.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <sched.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>
#include <climits>
#include <random>

#include "base/error.h"
#include "base/sudo.h"
#include "base/text.h"

namespace clrprobe {
namespace {

constexpr int max_link_depth = 8;
constexpr std::string_view draft_prefix = ".clrprobe-";
constexpr size_t draft_digits = 16;

bool is_trusted_owner(uid_t owner) {
  const auto caller = sudo_caller();
  return owner == 0 || owner == geteuid() || (caller && owner == caller->uid);
}

std::optional<uint64_t> descriptor_named_by(std::string_view path) {
  if (path == "-" || path == "/dev/stdout") return STDOUT_FILENO;
  if (path == "/dev/stderr") return STDERR_FILENO;
  for (const std::string_view folder : {"/dev/fd/", "/proc/self/fd/"}) {
    if (path.starts_with(folder)) return parse_unsigned(path.substr(folder.size()));
  }
  return std::nullopt;
}

bool is_in_procfs(int fd) {
  struct statfs file_system {};
  return fstatfs(fd, &file_system) == 0 && file_system.f_type == PROC_SUPER_MAGIC;
}

// Walks the path a name at a time, following only the links that root or the calling user made.
// On a system error the result is empty and errno is set.
FileDescriptor open_trusted_directory(int start, std::string_view path, int depth = 0) {
  FileDescriptor directory(openat(start, path.starts_with('/') ? "/" : ".", O_PATH | O_CLOEXEC));
  for (const std::string_view piece : split(path, '/')) {
    const std::string name(piece);
    FileDescriptor next(openat(directory.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
    struct stat status {};
    if (!next || fstat(next.get(), &status) != 0) return {};
    if (S_ISLNK(status.st_mode) && is_in_procfs(directory.get())) {
      // The kernel's own links, as /proc/PID/root, lead to places that their text does not name.
      next = FileDescriptor(openat(directory.get(), name.c_str(), O_PATH | O_CLOEXEC));
    } else if (S_ISLNK(status.st_mode)) {
      if (!is_trusted_owner(status.st_uid)) {
        throw Error(fmt::format("will not write through '{}': it is a symbolic link made by user {}", name,
                                status.st_uid),
                    "name the folder that it leads to, if that is where the file should go");
      }
      std::array<char, PATH_MAX> target{};
      errno = ELOOP;
      if (depth == max_link_depth || readlinkat(next.get(), "", target.data(), target.size() - 1) < 0)
        return {};
      next = open_trusted_directory(directory.get(), target.data(), depth + 1);
    }
    if (!next) return {};
    directory = std::move(next);
  }
  return directory;
}

std::string random_draft_name() {
  std::random_device random;
  return fmt::format("{}{:0{}x}", draft_prefix, uint64_t{random()} << 32 | random(), draft_digits);
}

// A file without a name cannot replace another, so it gets a passing name first.
struct Naming {
  int directory = -1;
  std::string file;
  std::string passing_name;
  std::string name;
  int error = EINTR;

  static int run(void* self) {
    Naming& it = *static_cast<Naming*>(self);
    const bool is_linked =
        linkat(AT_FDCWD, it.file.c_str(), it.directory, it.passing_name.c_str(), AT_SYMLINK_FOLLOW) == 0;
    it.error =
        is_linked && renameat(it.directory, it.passing_name.c_str(), it.directory, it.name.c_str()) == 0
            ? 0
            : errno;
    if (is_linked && it.error != 0) unlinkat(it.directory, it.passing_name.c_str(), 0);
    return 0;
  }

  // A child shares our memory and takes both steps, even if we are killed between them.
  void run_to_its_end() {
    alignas(16) std::array<char, 64 << 10> stack{};
    const pid_t child = clone(run, stack.data() + stack.size(), CLONE_VM | CLONE_VFORK | CLONE_FILES, this);
    child < 0 ? run(this) : waitpid(child, nullptr, __WCLONE);
  }
};

}  // namespace

bool is_draft_name(std::string_view name) {
  return name.starts_with(draft_prefix) && name.size() == draft_prefix.size() + draft_digits &&
         parse_unsigned(name.substr(draft_prefix.size()), 16);
}

OutputFile::OutputFile(std::string path) : path_(std::move(path)) {
  if (const auto descriptor = descriptor_named_by(path_)) {
    file_ = FileDescriptor(fcntl(static_cast<int>(*descriptor), F_DUPFD_CLOEXEC, 3));
    if (!file_ || (fcntl(file_.get(), F_GETFL) & O_ACCMODE) == O_RDONLY) fail(EBADF);
    return;
  }
  const std::string name(base_name(path_));
  FileDescriptor directory = open_trusted_directory(AT_FDCWD, path_.substr(0, path_.size() - name.size()));
  if (!directory) fail(errno);

  struct stat existing {};
  const bool exists =
      fstatat(directory.get(), name.c_str(), &existing, AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH) == 0;
  if (!exists && errno != ENOENT) fail(errno);
  if (!exists || S_ISREG(existing.st_mode)) {
    if (exists && faccessat(directory.get(), name.c_str(), W_OK, AT_EACCESS) != 0) fail(errno);
    directory_ = std::move(directory);
    create_draft(exists ? existing.st_mode & 0666 : 0666);
  } else if (S_ISLNK(existing.st_mode)) {
    throw Error(fmt::format("will not write {}: it is a symbolic link", path_),
                "remove the link, or name the file that it leads to");
  } else if (S_ISFIFO(existing.st_mode) && !is_trusted_owner(existing.st_uid)) {
    // Its owner could read the report, or hold the recording up for ever by not reading.
    throw Error(fmt::format("will not write {}: it is a named pipe made by user {}", path_, existing.st_uid),
                "name another file, or write to standard output with -o -");
  } else if (S_ISCHR(existing.st_mode) || S_ISFIFO(existing.st_mode)) {
    // O_NONBLOCK makes a pipe with no reader an error, not a wait.
    const int flags = O_WRONLY | O_NOFOLLOW | O_NOCTTY | O_NONBLOCK | O_CLOEXEC;
    file_ = FileDescriptor(openat(directory.get(), name.c_str(), flags));
    struct stat opened {};
    if (!file_ || fstat(file_.get(), &opened) != 0) fail(errno);
    if (opened.st_ino != existing.st_ino) fail(ESTALE);
  } else {
    fail(S_ISDIR(existing.st_mode) ? EISDIR : EINVAL);
  }
}

OutputFile::~OutputFile() {
  if (!draft_name_.empty()) unlinkat(directory_.get(), draft_name_.c_str(), 0);
}

void OutputFile::create_draft(mode_t mode) {
  // A draft with no name leaves nothing behind even after SIGKILL, but NFS and some others have none.
  file_ = FileDescriptor(openat(directory_.get(), ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, mode));
  if (!file_ || access("/proc/self/fd", X_OK) != 0) {
    const std::string name = random_draft_name();
    file_ =
        FileDescriptor(openat(directory_.get(), name.c_str(), O_CREAT | O_EXCL | O_WRONLY | O_CLOEXEC, mode));
    if (!file_) fail(errno);
    draft_name_ = name;
  }
}

void OutputFile::consume(std::string_view chunk) {
  while (!chunk.empty()) {
    const ssize_t written = ::write(file_.get(), chunk.data(), chunk.size());
    if (written >= 0) {
      chunk.remove_prefix(written);
    } else if (errno == EAGAIN) {
      pollfd writable{file_.get(), POLLOUT};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      fail(errno);
    }
  }
}

void OutputFile::commit() {
  flush();
  if (is_stream()) return;
  // Some file systems report a full disk only here.
  if (fdatasync(file_.get()) != 0 && errno != EINVAL) fail(errno);
  const std::string name(base_name(path_));
  if (draft_name_.empty()) {
    Naming naming{directory_.get(), fmt::format("/proc/self/fd/{}", file_.get()), random_draft_name(), name};
    naming.run_to_its_end();
    if (naming.error != 0) fail(naming.error);
  } else if (renameat(directory_.get(), draft_name_.c_str(), directory_.get(), name.c_str()) != 0) {
    fail(errno);
  }
  draft_name_.clear();
  if (const auto caller = sudo_caller(); caller && fchown(file_.get(), caller->uid, caller->gid) != 0) {
    notify(system_error(fmt::format("cannot give {} to user {}", path_, caller->uid), errno).what());
  }
}

void OutputFile::fail(int error_number) const {
  const char* next_step = "name a file in a folder that exists and that you may write to";
  if (error_number == ENOSPC || error_number == EDQUOT || error_number == EFBIG) {
    next_step = "free some space, or write to another disk with -o";
  } else if (error_number == EPIPE || error_number == ENXIO) {
    next_step = "nothing reads the other end of the pipe; write to a file with -o";
  }
  throw system_error(fmt::format("cannot write {}", path_ == "-" ? "to standard output" : path_),
                     error_number, next_step);
}

}  // namespace clrprobe
