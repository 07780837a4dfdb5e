#pragma once

#include <atomic>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>

namespace clrprobe {

// How one attempt at a job went.
struct Delivery {
  enum class Outcome : uint8_t { Done, Later, Never };

  Outcome outcome = Outcome::Done;
  std::string why;
  uint64_t least_wait_ns = 0;  // What the other side asked for.
};

struct OutboxCounts {
  uint64_t done = 0;
  uint64_t done_bytes = 0;
  uint64_t failed_attempts = 0;
  uint64_t dropped = 0;
  uint64_t queued_bytes = 0;
};

// A thread with a bounded queue, so that no disk or server can hold up the probes. It tries again with
// back-off, and when it is full it drops the oldest.
class Outbox {
 public:
  struct Job {
    size_t bytes = 0;
    std::function<Delivery()> attempt;  // An exception means Never.
    uint64_t due_ns = 0;
  };

  // The chore is done about once a second, whether or not jobs are stuck.
  explicit Outbox(size_t max_bytes, std::function<void()> chore = {});
  ~Outbox() { close(0); }
  Outbox(const Outbox&) = delete;
  Outbox& operator=(const Outbox&) = delete;

  void post(Job job);
  // Tries what is left, until one fails or the time is up, and drops the rest.
  void close(uint64_t deadline_ns);
  // For a job that takes long.
  bool is_out_of_time() const;
  OutboxCounts counts() const;

 private:
  struct Entry {
    Job job;
    uint64_t posted_ns = 0;
    uint32_t attempts = 0;
  };

  void work();
  uint64_t next_attempt_ns() const;
  void attempt_first(std::unique_lock<std::mutex>& lock);
  void postpone(Entry entry, uint64_t least_wait_ns);
  void drop_first();
  void complain(const std::string& why, bool will_retry);

  size_t max_bytes_;
  std::function<void()> chore_;
  std::atomic<uint64_t> deadline_ns_ = UINT64_MAX;
  std::string last_complaint_;
  uint64_t complained_ns_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Entry> queue_;
  OutboxCounts counts_;
  uint64_t back_off_ns_ = 0;
  uint64_t retry_ns_ = 0;
  uint64_t embargo_ns_ = 0;  // Unlike our own back-off, it holds at the end too.
  bool is_closing_ = false;
  std::thread thread_;
};

}  // namespace clrprobe
