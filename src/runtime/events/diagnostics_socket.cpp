#include "runtime/events/diagnostics_socket.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

namespace clrprobe {
namespace {

constexpr size_t max_socket_paths = 16;

// First where the runtime puts it by default, cut to fit as the runtime cuts it. Then wherever the network
// namespace says one is bound, which covers a TMPDIR set after the start and a time namespace's other clock.
std::vector<std::string> socket_paths(const Process& process) {
  const std::string prefix = fmt::format("/dotnet-diagnostic-{}-", process.inner_pid());
  std::string folder = process.environment_variable("TMPDIR").value_or("");
  if (folder.empty()) folder = "/tmp";
  if (folder.ends_with('/')) folder.pop_back();
  std::vector<std::string> paths = {fmt::format("{}{}{}-socket", folder, prefix, process.start_ticks())
                                        .substr(0, sizeof sockaddr_un::sun_path - 1)};
  const std::string table = process.read_proc_file("net/unix");
  for (const std::string_view line : split(table, '\n')) {
    const size_t path = line.find(" /");
    if (path != std::string_view::npos && line.find(prefix, path) != std::string_view::npos &&
        paths.size() < max_socket_paths) {
      paths.emplace_back(line.substr(path + 1));
    }
  }
  return paths;
}

// The runtime never makes a symbolic link, so one in the socket's place is not followed.
FileDescriptor locate_socket(const Process& process, const std::string& path) {
  const std::string name(base_name(path));
  const FileDescriptor folder = process.locate(path.substr(0, path.size() - name.size()));
  FileDescriptor file(openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status {};
  if (fstat(file.get(), &status) != 0 || !S_ISSOCK(status.st_mode)) return {};
  return file;
}

}  // namespace

DiagnosticsSocket::DiagnosticsSocket(const Process& process) : owner_(process.pid()) {
  const std::vector<std::string> paths = socket_paths(process);
  for (const std::string& path : paths) {
    file_ = locate_socket(process, path);
    if (!file_) continue;
    path_ = path;
    descriptor_path(file_).copy(address_.sun_path, sizeof address_.sun_path - 1);
    return;
  }
  throw Error(fmt::format("process {} has no diagnostics socket at {}", process.pid(), paths.front()),
              "DOTNET_EnableDiagnostics=0, a read-only TMPDIR or a cleaner of old files leaves none; "
              "without --enable-events, what `clrprobe events` lists as firing now still works");
}

FileDescriptor DiagnosticsSocket::send(std::string_view request, uint64_t time_limit_ns) const {
  FileDescriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval limit{static_cast<time_t>(time_limit_ns / ns_per_second),
                      static_cast<suseconds_t>(time_limit_ns % ns_per_second / 1000)};
  ucred peer{};
  socklen_t size = sizeof peer;
  if (setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0 ||
      connect(connection.get(), reinterpret_cast<const sockaddr*>(&address_), sizeof address_) != 0 ||
      getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
    return {};
  }
  errno = EREMOTE;
  if (peer.pid != owner_ ||
      ::send(connection.get(), request.data(), request.size(), MSG_NOSIGNAL) != std::ssize(request)) {
    return {};
  }
  return connection;
}

}  // namespace clrprobe
