#include "kernel/background_closer.h"

#include <pthread.h>

#include <system_error>

namespace clrprobe {

void ask_to_run_at_once() {
  const sched_param lowest{.sched_priority = 1};
  pthread_setschedparam(pthread_self(), SCHED_FIFO, &lowest);
}

BackgroundCloser::~BackgroundCloser() {
  const std::lock_guard lock(mutex_);
  ending_ = true;
  changed_.notify_all();
}

void BackgroundCloser::close(FileDescriptor file, std::shared_ptr<void> token) {
  {
    const std::lock_guard lock(mutex_);
    waiting_.push_back({std::move(token), std::move(file)});
    try {
      if (busy_threads_ + waiting_.size() > threads_.size()) threads_.emplace_back([this] { work(); });
    } catch (const std::system_error&) {
      // No thread can be had, and the probe must still go: wait for the kernel here.
      waiting_.pop_back();
    }
  }
  changed_.notify_one();
}

void BackgroundCloser::work() {
  ask_to_run_at_once();
  for (std::unique_lock lock(mutex_);;) {
    changed_.wait(lock, [this] { return ending_ || !waiting_.empty(); });
    if (waiting_.empty()) return;
    Closing closing = std::move(waiting_.front());
    waiting_.pop_front();
    ++busy_threads_;
    lock.unlock();
    closing.file = {};
    lock.lock();
    --busy_threads_;
  }
}

}  // namespace clrprobe
