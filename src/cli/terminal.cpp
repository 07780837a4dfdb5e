#include "cli/terminal.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <array>
#include <cerrno>

#include "base/error.h"

namespace clrprobe {
namespace {

// The alternate screen, no cursor, and no wrapping of long lines; then the reverse.
constexpr std::string_view enter_screen = "\x1b[?1049h\x1b[?25l\x1b[?7l";
constexpr std::string_view leave_screen = "\x1b[0m\x1b[?7h\x1b[?25h\x1b[?1049l";

void write_to_terminal(std::string_view text) {
  while (!text.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(write(STDOUT_FILENO, text.data(), text.size()));
    if (written <= 0) return;
    text.remove_prefix(written);
  }
}

// ESC [ and ESC O start a sequence that runs to its first letter or "~".
size_t length_of_key(std::string_view input) {
  if (!input.starts_with("\x1b[") && !input.starts_with("\x1bO")) return 1;
  size_t length = 2;
  while (length < input.size() && input[length++] < '@') {
  }
  return length;
}

}  // namespace

void Terminal::require() {
  if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO)) return;
  throw Error("top needs a terminal",
              "for a report each second in a file or a pipe, use `clrprobe alloc -p PID -i 1`",
              ExitStatus::Usage);
}

Terminal::Terminal() {
  if (tcgetattr(STDIN_FILENO, &original_) != 0)
    throw system_error("cannot read the terminal's settings", errno);
  raw_ = original_;
  raw_.c_lflag &= ~(ICANON | ECHO);
  // A recording cannot be suspended.
  raw_.c_cc[VSUSP] = _POSIX_VDISABLE;
  raw_.c_cc[VMIN] = 1;
  raw_.c_cc[VTIME] = 0;
  start_guardian();
  sigset_t handled;
  sigemptyset(&handled);
  for (const int number : {SIGWINCH, SIGCONT}) sigaddset(&handled, number);
  sigprocmask(SIG_BLOCK, &handled, &original_mask_);
  signals_ = FileDescriptor(signalfd(-1, &handled, SFD_NONBLOCK | SFD_CLOEXEC));
  enter();
}

Terminal::~Terminal() {
  leave();
  kill(guardian_, SIGKILL);
  waitpid(guardian_, nullptr, 0);
  sigprocmask(SIG_SETMASK, &original_mask_, nullptr);
}

// No handler runs on SIGKILL, so a child waits for our end of a pipe to close and then tidies up.
void Terminal::start_guardian() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw system_error("cannot make a pipe", errno);
  const FileDescriptor reading_end(ends[0]);
  guardian_pipe_ = FileDescriptor(ends[1]);
  guardian_ = fork();
  if (guardian_ < 0) throw system_error("cannot start a process", errno);
  if (guardian_ > 0) return;

  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  // Its copies of our descriptors would keep the probes attached.
  dup2(reading_end.get(), STDERR_FILENO);
  closefrom(STDERR_FILENO + 1);
  char nothing = 0;
  if (read(STDERR_FILENO, &nothing, 1) == 0) leave();
  _exit(0);
}

void Terminal::enter() const {
  tcsetattr(STDIN_FILENO, TCSANOW, &raw_);
  write_to_terminal(enter_screen);
}

void Terminal::leave() const {
  // If the shell has taken the terminal back already, the settings are its own.
  termios current{};
  if (tcgetattr(STDIN_FILENO, &current) == 0 && current.c_lflag == raw_.c_lflag &&
      current.c_iflag == raw_.c_iflag) {
    tcsetattr(STDIN_FILENO, TCSANOW, &original_);
  }
  write_to_terminal(leave_screen);
}

std::vector<std::string> Terminal::read_keys() {
  for (signalfd_siginfo signal{}; read(signals_.get(), &signal, sizeof(signal)) > 0;) {
    if (signal.ssi_signo == SIGCONT) enter();
  }
  pollfd input{STDIN_FILENO, POLLIN};
  if (poll(&input, 1, 0) <= 0) return {};
  std::array<char, 256> buffer{};
  const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
  if (count <= 0) return {"q"};
  std::vector<std::string> keys;
  for (std::string_view rest(buffer.data(), count); !rest.empty(); rest.remove_prefix(keys.back().size())) {
    keys.emplace_back(rest.substr(0, length_of_key(rest)));
  }
  return keys;
}

void Terminal::draw(LiveTable& table) const {
  winsize size{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) != 0 || size.ws_row == 0 || size.ws_col == 0) size = {24, 80};
  std::string text;
  size_t row = 0;
  for (const LiveTable::Line& line : table.screen(size.ws_col, size.ws_row)) {
    const char* style = line.is_selected ? "\x1b[7m" : line.is_heading ? "\x1b[1m" : "";
    text += fmt::format("\x1b[{0};1H{1}{2:<{3}.{3}}\x1b[0m", ++row, style, line.text, size.ws_col);
  }
  write_to_terminal(text);
}

}  // namespace clrprobe
