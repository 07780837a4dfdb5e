#include "runtime/events/diagnostics_session.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>

#include "base/clock.h"
#include "base/error.h"
#include "runtime/events/diagnostics_socket.h"

namespace clrprobe {
namespace {

constexpr uint64_t session_start_limit_ns = 5 * ns_per_second;
constexpr uint64_t session_stop_limit_ns = 1500 * ns_per_ms;

// The number of bytes; 0 at the end of the stream, and negative with errno set.
ssize_t receive_by(int connection, std::span<uint8_t> into, uint64_t deadline_ns) {
  for (uint64_t now_ns = monotonic_ns(); now_ns < deadline_ns; now_ns = monotonic_ns()) {
    pollfd waiting{.fd = connection, .events = POLLIN};
    if (poll(&waiting, 1, static_cast<int>((deadline_ns - now_ns) / ns_per_ms) + 1) > 0)
      return recv(connection, into.data(), into.size(), MSG_DONTWAIT);
  }
  errno = ETIMEDOUT;
  return -1;
}

// Incomplete, with errno set, if the connection ends or the time runs out.
DiagnosticsReply receive_reply(const FileDescriptor& connection, uint64_t deadline_ns) {
  std::array<uint8_t, max_diagnostics_reply_bytes> bytes{};
  DiagnosticsReply reply;
  for (size_t size = 0; reply.kind == DiagnosticsReply::Kind::Incomplete;) {
    const ssize_t count = receive_by(connection.get(), std::span(bytes).subspan(size), deadline_ns);
    if (count == 0) errno = ECONNRESET;
    if (count <= 0) break;
    size += count;
    reply = parse_diagnostics_reply(std::span(bytes).first(size));
  }
  return reply;
}

uint64_t receive_session_id(const FileDescriptor& connection, pid_t pid) {
  using enum DiagnosticsReply::Kind;
  const DiagnosticsReply reply = receive_reply(connection, monotonic_ns() + session_start_limit_ns);
  if (reply.kind == Incomplete) {
    throw system_error(fmt::format("waiting for process {} to start an event session", pid), errno,
                       "a frozen or hung process cannot answer; check its state");
  }
  if (reply.kind == Session) return reply.value;
  if (reply.kind == Malformed) {
    throw Error(fmt::format("the diagnostics socket of process {} speaks another protocol", pid),
                "leave out --enable-events, and find out what made that socket");
  }
  throw Error(fmt::format("process {} refused to start an event session (error {:#x})", pid, reply.value),
              "a runtime allows 64 sessions at a time; end another tracing tool's");
}

void close_all_but(std::array<int, 3> kept) {
  std::ranges::sort(kept);
  int first = 0;
  for (const int descriptor : kept) {
    if (first < descriptor) syscall(SYS_close_range, first, descriptor - 1, 0);
    first = descriptor + 1;
  }
  syscall(SYS_close_range, first, ~0U, 0);
}

using DropBuffer = std::array<uint8_t, 1 << 16>;

// Returns whether the runtime confirmed it.
bool stop_session(const DiagnosticsSocket& socket, int stream, uint64_t id) {
  const uint64_t deadline_ns = monotonic_ns() + session_stop_limit_ns;
  const FileDescriptor request = socket.send(as_text(stop_session_request(id)), session_stop_limit_ns);
  if (!request) return false;
  // The runtime writes out its buffers before it ends the stream and replies.
  for (DropBuffer dropped{}; receive_by(stream, dropped, deadline_ns) > 0;) continue;
  return receive_reply(request, deadline_ns).kind == DiagnosticsReply::Kind::Session;
}

// Runs in a child of a process with threads, so it must not allocate.
[[noreturn]] void keep_session(const DiagnosticsSocket& socket, int stream, uint64_t id, int lifeline,
                               std::string_view empty_session_request) {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
  setsid();
  close_all_but({stream, lifeline, socket.descriptor()});

  std::array waits = {pollfd{stream, POLLIN}, pollfd{lifeline, POLLIN}};
  for (DropBuffer dropped{}; waits[1].revents == 0;) {
    poll(waits.data(), waits.size(), -1);
    // Once the runtime has ended the session, its id may come to mean another tool's.
    if (waits[0].revents != 0 && recv(stream, dropped.data(), dropped.size(), MSG_DONTWAIT) <= 0) _exit(0);
  }
  if (!stop_session(socket, stream, id)) _exit(0);

  // The GC, and on 3.1 all of the runtime, keeps the keywords of a session that has ended, and would go on
  // preparing events for nobody. Any new session makes it count again who listens, even one that asks for
  // nothing.
  const FileDescriptor empty = socket.send(empty_session_request, session_stop_limit_ns);
  if (!empty) _exit(0);
  const DiagnosticsReply reply = receive_reply(empty, monotonic_ns() + session_stop_limit_ns);
  if (reply.kind == DiagnosticsReply::Kind::Session) stop_session(socket, empty.get(), reply.value);
  _exit(0);
}

ProviderFilters asking_for_nothing(ProviderFilters filters) {
  // Level 0 would mean every level.
  for (auto& [provider, filter] : filters) filter = {.keywords = 0, .level = 1};
  return filters;
}

}  // namespace

DiagnosticsSession::DiagnosticsSession(const Process& process, int runtime_major,
                                       const ProviderFilters& filters) {
  const DiagnosticsSocket socket(process);
  // The request would wait in the socket, and start a session long after clrprobe has gone.
  if (process.is_stopped()) {
    throw Error(fmt::format("process {} is stopped, so it cannot start an event session", process.pid()),
                fmt::format("let it run with `kill -CONT {}`", process.pid()));
  }
  const FileDescriptor stream =
      socket.send(start_session_request(runtime_major, filters), session_start_limit_ns);
  if (!stream && errno == EREMOTE) {
    throw Error(
        fmt::format("the diagnostics socket named for process {} belongs to another process", process.pid()),
        "nothing was sent to it; find out what made that socket");
  }
  if (!stream) {
    throw system_error(fmt::format("connecting to the diagnostics socket of process {}", process.pid()),
                       errno);
  }
  const uint64_t id = receive_session_id(stream, process.pid());
  const std::string empty_request = start_session_request(runtime_major, asking_for_nothing(filters));

  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("making a pipe", errno);
  const FileDescriptor far_end(ends[0]);
  lifeline_ = FileDescriptor(ends[1]);
  keeper_ = fork();
  if (keeper_ < 0) throw system_error("starting the process that keeps the event session", errno);
  if (keeper_ == 0) keep_session(socket, stream.get(), id, far_end.get(), empty_request);

  // The reply can come before the gates are open: on 3.1, and for events of managed code. The runtime serves
  // one request at a time, so the answer to another, which stops no session, shows that it is done.
  if (const FileDescriptor next = socket.send(as_text(stop_session_request(0)), session_start_limit_ns))
    receive_reply(next, monotonic_ns() + session_start_limit_ns);
}

DiagnosticsSession::~DiagnosticsSession() {
  lifeline_ = FileDescriptor();
  while (waitpid(keeper_, nullptr, 0) < 0 && errno == EINTR) continue;
}

}  // namespace clrprobe
