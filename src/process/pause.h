#pragma once

#include <array>

#include "process/process.h"

namespace clrprobe {

// Holds a process stopped, with SIGSTOP. It goes on when this ends, and also when clrprobe does, however that
// happens. One that was stopped already stays so.
class Pause {
 public:
  // Returns when every thread stands still. Throws, with the process running, if that cannot be had.
  explicit Pause(const Process& process);
  Pause(const Pause&) = delete;
  Pause& operator=(const Pause&) = delete;
  ~Pause();

 private:
  const Process& process_;
  std::array<FileDescriptor, 2> guard_;
};

}  // namespace clrprobe
