#include "runtime/events/diagnostics_session.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>

#include <array>
#include <csignal>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

namespace clrprobe {
namespace {

constexpr std::string_view ipc_magic{"DOTNET_IPC_V1\0", 14};
constexpr size_t ipc_header_size = 20;
constexpr uint8_t event_pipe_commands = 2;
constexpr uint8_t stop_tracing = 1;
constexpr uint8_t collect_tracing_2 = 3;  // Can do without a rundown; from 3.1.
constexpr uint8_t collect_tracing_3 = 4;  // Can also do without the runtime's own stack walks; from 8.
constexpr uint16_t reply_ok = 0x00ff;
constexpr uint32_t session_buffer_mb = 4;
constexpr uint32_t nettrace_format = 1;
constexpr int start_timeout_ms = 5000;
constexpr int stop_timeout_ms = 1500;

template <typename T>
void append_number(std::string& message, T value) {
  message.append(reinterpret_cast<const char*>(&value), sizeof value);
}

void append_utf16(std::string& message, std::string_view ascii) {
  append_number<uint32_t>(message, ascii.size() + 1);
  for (const char c : ascii) append_number<char16_t>(message, c);
  append_number<char16_t>(message, 0);
}

std::string event_pipe_request(uint8_t command, const std::string& payload) {
  std::string message(ipc_magic);
  append_number<uint16_t>(message, ipc_header_size + payload.size());
  append_number(message, event_pipe_commands);
  append_number(message, command);
  append_number<uint16_t>(message, 0);
  return message + payload;
}

// The socket as an open file, and an address for it that is short however long its path is.
struct DiagnosticsSocket {
  std::string path;
  FileDescriptor file;
  sockaddr_un address{.sun_family = AF_UNIX};
  pid_t owner = 0;

  // No descriptor unless the target itself listens there. Safe to call between fork and exit.
  FileDescriptor connect_to_owner(int timeout_ms) const {
    FileDescriptor connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
    const timeval limit{timeout_ms / 1000, timeout_ms % 1000 * 1000L};
    ucred peer{};
    socklen_t size = sizeof peer;
    if (setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &limit, sizeof limit) != 0 ||
        connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
        getsockopt(connection.get(), SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) {
      return {};
    }
    if (peer.pid == owner) return connection;
    errno = EREMOTE;
    return {};
  }
};

// First where the runtime puts it by default; then wherever its network namespace says one is bound, which
// covers a TMPDIR set after the start, a name cut to fit, and a time namespace that shifts the key.
std::vector<std::string> socket_paths(const Process& process) {
  const std::string prefix = fmt::format("/dotnet-diagnostic-{}-", process.inner_pid());
  const std::string tmpdir = process.environment_variable("TMPDIR").value_or("");
  std::vector<std::string> paths = {
      fmt::format("{}{}{}-socket", tmpdir.empty() ? "/tmp" : tmpdir, prefix, process.start_ticks())};
  const std::string table = process.read_proc_file("net/unix");
  for (const std::string_view line : split(table, '\n')) {
    const size_t path = line.find(" /");
    if (path != std::string_view::npos && line.find(prefix, path) != std::string_view::npos) {
      paths.emplace_back(line.substr(path + 1));
    }
  }
  return paths;
}

DiagnosticsSocket find_diagnostics_socket(const Process& process) {
  const std::vector<std::string> paths = socket_paths(process);
  for (const std::string& path : paths) {
    DiagnosticsSocket found{.path = path, .file = process.locate(path), .owner = process.pid()};
    struct stat status {};
    if (fstat(found.file.get(), &status) != 0 || !S_ISSOCK(status.st_mode)) continue;
    descriptor_path(found.file).copy(found.address.sun_path, sizeof found.address.sun_path - 1);
    return found;
  }
  throw Error(fmt::format("process {} has no diagnostics socket at {}", process.pid(), paths.front()),
              "DOTNET_EnableDiagnostics=0, a read-only TMPDIR or a cleaner of old files leaves none; "
              "without --enable-events, what `clrprobe events` lists as firing now still works");
}

bool send_request(const FileDescriptor& connection, std::string_view request) {
  return send(connection.get(), request.data(), request.size(), MSG_NOSIGNAL) ==
         static_cast<ssize_t>(request.size());
}

bool receive_by(const FileDescriptor& connection, std::span<uint8_t> into, uint64_t deadline_ns) {
  while (!into.empty()) {
    const uint64_t now_ns = monotonic_ns();
    pollfd waiting{.fd = connection.get(), .events = POLLIN};
    errno = ETIMEDOUT;
    if (now_ns >= deadline_ns) return false;
    if (poll(&waiting, 1, static_cast<int>((deadline_ns - now_ns) / ns_per_ms) + 1) <= 0) continue;
    errno = ECONNRESET;
    const ssize_t count = recv(connection.get(), into.data(), into.size(), MSG_DONTWAIT);
    if (count <= 0) return false;
    into = into.subspan(count);
  }
  return true;
}

uint64_t receive_session_id(const FileDescriptor& connection, pid_t pid) {
  const uint64_t deadline_ns = monotonic_ns() + start_timeout_ms * ns_per_ms;
  const auto receive = [&](std::span<uint8_t> into) {
    if (receive_by(connection, into, deadline_ns)) return;
    throw system_error(fmt::format("waiting for process {} to start an event session", pid), errno,
                       "a stopped or hung process cannot answer; check its state");
  };
  std::array<uint8_t, ipc_header_size> header{};
  std::array<uint8_t, sizeof(uint64_t)> payload{};
  receive(header);
  if (!as_text(header).starts_with(ipc_magic)) {
    throw Error(fmt::format("the diagnostics socket of process {} speaks another protocol", pid));
  }
  const bool started = load<uint16_t>(header, 16) == reply_ok;
  receive(std::span(payload).first(started ? sizeof(uint64_t) : sizeof(uint32_t)));
  const uint64_t value = load<uint64_t>(payload, 0).value_or(0);
  if (started) return value;
  throw Error(fmt::format("process {} refused to start an event session (error {:#x})", pid, value),
              "a runtime allows 64 sessions at a time; end another tracing tool's");
}

// Runs in a child of a process with threads, so it makes system calls only.
[[noreturn]] void stop_when_closed(int lifeline, const DiagnosticsSocket& socket, std::string_view request) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  setsid();
  const int kept[] = {std::min(lifeline, socket.file.get()), std::max(lifeline, socket.file.get())};
  if (kept[0] > 0) syscall(SYS_close_range, 0, kept[0] - 1, 0);
  syscall(SYS_close_range, kept[0] + 1, kept[1] - 1, 0);
  syscall(SYS_close_range, kept[1] + 1, ~0U, 0);

  std::array<uint8_t, ipc_header_size + sizeof(uint64_t)> reply{};
  if (read(lifeline, reply.data(), 1) == 0) {
    const FileDescriptor connection = socket.connect_to_owner(stop_timeout_ms);
    if (send_request(connection, request))
      receive_by(connection, reply, monotonic_ns() + stop_timeout_ms * ns_per_ms);
  }
  _exit(0);
}

}  // namespace

std::string diagnostics_socket_path(const Process& process) {
  return find_diagnostics_socket(process).path;
}

std::string collect_tracing_request(int runtime_major, const ProviderFilters& filters) {
  const bool can_skip_stacks = runtime_major >= 8;
  std::string payload;
  append_number(payload, session_buffer_mb);
  append_number(payload, nettrace_format);
  append_number(payload, false);  // Rundown.
  if (can_skip_stacks) append_number(payload, false);
  append_number<uint32_t>(payload, filters.size());
  for (const auto& [provider, filter] : filters) {
    append_number(payload, filter.keywords);
    append_number<uint32_t>(payload, filter.level);
    append_utf16(payload, "Microsoft-Windows-" + provider);
    append_number<uint32_t>(payload, 0);  // No arguments for the provider.
  }
  return event_pipe_request(can_skip_stacks ? collect_tracing_3 : collect_tracing_2, payload);
}

DiagnosticsSession::DiagnosticsSession(const Process& process, int runtime_major,
                                       const ProviderFilters& filters) {
  const DiagnosticsSocket socket = find_diagnostics_socket(process);
  stream_ = socket.connect_to_owner(start_timeout_ms);
  if (!stream_ && errno == EREMOTE) {
    throw Error(
        fmt::format("the diagnostics socket named for process {} belongs to another process", process.pid()),
        "nothing was sent to it; find out what made that socket");
  }
  if (!stream_ || !send_request(stream_, collect_tracing_request(runtime_major, filters))) {
    throw system_error(fmt::format("connecting to the diagnostics socket of process {}", process.pid()),
                       errno);
  }
  std::string session_id;
  append_number(session_id, receive_session_id(stream_, process.pid()));
  const std::string stop_request = event_pipe_request(stop_tracing, session_id);

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("making a pipe", errno);
  const FileDescriptor far_end(ends[0]);
  lifeline_ = FileDescriptor(ends[1]);
  stopper_ = fork();
  if (stopper_ < 0) throw system_error("starting the process that ends the event session", errno);
  if (stopper_ == 0) stop_when_closed(far_end.get(), socket, stop_request);

  // A full socket would block the runtime's writer while it holds a lock that stopping needs.
  drain_ = std::thread([this] {
    std::array<char, 1 << 16> dropped{};
    ssize_t count = 0;
    do {
      count = recv(stream_.get(), dropped.data(), dropped.size(), 0);
    } while (count > 0 || (count < 0 && errno == EINTR));
  });
}

DiagnosticsSession::~DiagnosticsSession() {
  lifeline_ = FileDescriptor();
  while (waitpid(stopper_, nullptr, 0) < 0 && errno == EINTR) continue;
  shutdown(stream_.get(), SHUT_RDWR);
  drain_.join();
}

}  // namespace clrprobe
