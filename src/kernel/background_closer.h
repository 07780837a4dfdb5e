#pragma once

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "base/file_descriptor.h"

namespace clrprobe {

// For a thread that only takes probes out, and mostly sleeps. On a busy machine an ordinary one waits for the
// scheduler's next tick, and the target traps until then. Without CAP_SYS_NICE it stays ordinary.
void ask_to_run_at_once();

// Closing a probe's link takes the probe out at once, and then waits for grace periods of the kernel. Each
// close therefore starts at once on a thread of its own, and closes that overlap share their grace periods.
// Threads are kept, since starting one costs more than the close. Perf events share nothing: the kernel
// closes one at a time, in about the order given here.
class BackgroundCloser {
 public:
  BackgroundCloser() = default;
  BackgroundCloser(const BackgroundCloser&) = delete;
  BackgroundCloser& operator=(const BackgroundCloser&) = delete;
  // Waits for all of them.
  ~BackgroundCloser();

  // `token` is held until the kernel is done.
  void close(FileDescriptor file, std::shared_ptr<void> token);

 private:
  struct Closing {
    std::shared_ptr<void> token;
    FileDescriptor file;
  };

  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Closing> waiting_;
  size_t busy_threads_ = 0;
  bool ending_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace clrprobe
