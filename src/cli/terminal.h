#pragma once

#include <termios.h>

#include <csignal>
#include <string>
#include <vector>

#include "base/file_descriptor.h"
#include "report/text/live_table.h"

namespace clrprobe {

// The whole screen and single key presses, for as long as this lives. The terminal is given back as it was
// however the program ends, by a crash or SIGKILL too.
class Terminal {
 public:
  // Throws unless stdin and stdout are a terminal.
  static void require();

  Terminal();
  Terminal(const Terminal&) = delete;
  Terminal& operator=(const Terminal&) = delete;
  ~Terminal();

  // Readable when there is something for read_keys() to do.
  std::vector<int> descriptors() const { return {STDIN_FILENO, signals_.get()}; }
  // Each is a character or an escape sequence. Never waits. A terminal that has gone reads as "q".
  std::vector<std::string> read_keys();
  void draw(LiveTable& table) const;

 private:
  void start_guardian();
  void enter() const;
  void leave() const;

  termios original_{};
  termios raw_{};
  sigset_t original_mask_{};
  FileDescriptor signals_;
  FileDescriptor guardian_pipe_;
  pid_t guardian_ = -1;
};

}  // namespace clrprobe
