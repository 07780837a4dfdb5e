#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

#include "base/file_descriptor.h"

namespace clrprobe {

// A program that clrprobe starts, as the user who called sudo if there is one.
class Child {
 public:
  explicit Child(const std::vector<std::string>& arguments);
  // If the program still runs, asks it to end and gives it a few seconds. It is never killed.
  ~Child();
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;

  pid_t pid() const { return pid_; }
  void send(int signal) const;
  // For a signal that the user sent to end the program; the destructor then sends none of its own.
  void note_asked_to_end() { asked_to_end_ = true; }
  bool was_asked_to_end() const { return asked_to_end_; }
  // It has let go of its memory, or is gone.
  bool is_ending() const;
  // Its status as a shell gives it, 128 plus the number for a signal. Nothing if it still runs after that
  // long.
  std::optional<int> wait(int timeout_ms);

 private:
  pid_t pid_ = 0;
  FileDescriptor pidfd_;
  bool asked_to_end_ = false;
  std::optional<int> status_;
};

}  // namespace clrprobe
