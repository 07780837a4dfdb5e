#pragma once

#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "base/file_descriptor.h"

namespace clrprobe {

// Closing a probe's link takes the probe out at once, and then waits for grace periods of the kernel. Each
// close therefore starts at once on a thread of its own, and closes that overlap share their grace periods.
// Threads are kept, since starting one costs more than the close.
class BackgroundCloser {
 public:
  BackgroundCloser() = default;
  BackgroundCloser(const BackgroundCloser&) = delete;
  BackgroundCloser& operator=(const BackgroundCloser&) = delete;
  // Waits for all of them.
  ~BackgroundCloser();

  void close(FileDescriptor file);

 private:
  void work();

  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<FileDescriptor> waiting_;
  size_t busy_threads_ = 0;
  bool ending_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace clrprobe
