#include "agent/outputs/outbox.h"

#include <algorithm>
#include <random>

#include "base/clock.h"
#include "base/error.h"

namespace clrprobe {
namespace {

// Pyroscope refuses what is older.
constexpr uint64_t max_job_age_ns = 3600 * ns_per_second;
constexpr uint64_t first_back_off_ns = ns_per_second;
constexpr uint64_t max_back_off_ns = 60 * ns_per_second;
constexpr uint64_t complaint_period_ns = 60 * ns_per_second;
// Then it goes to the back, in case it is this job alone that fails.
constexpr uint32_t attempts_in_a_row = 4;

}  // namespace

Outbox::Outbox(size_t max_bytes, std::function<void()> chore)
    : max_bytes_(max_bytes), chore_(std::move(chore)), thread_([this] { work(); }) {}

void Outbox::post(Job job) {
  const std::lock_guard lock(mutex_);
  while (!queue_.empty() && counts_.queued_bytes + job.bytes > max_bytes_) drop_first();
  counts_.queued_bytes += job.bytes;
  queue_.push_back({std::move(job), monotonic_ns()});
  changed_.notify_one();
}

void Outbox::close(uint64_t deadline_ns) {
  if (!thread_.joinable()) return;
  {
    const std::lock_guard lock(mutex_);
    deadline_ns_ = deadline_ns;
    is_closing_ = true;
    changed_.notify_one();
  }
  thread_.join();
}

bool Outbox::is_out_of_time() const {
  return monotonic_ns() >= deadline_ns_;
}

OutboxCounts Outbox::counts() const {
  const std::lock_guard lock(mutex_);
  return counts_;
}

void Outbox::drop_first() {
  counts_.queued_bytes -= queue_.front().job.bytes;
  ++counts_.dropped;
  queue_.pop_front();
}

uint64_t Outbox::next_attempt_ns() const {
  if (queue_.empty()) return UINT64_MAX;
  return is_closing_ ? embargo_ns_ : std::max({embargo_ns_, retry_ns_, queue_.front().job.due_ns});
}

void Outbox::work() {
  std::unique_lock lock(mutex_);
  for (uint64_t chore_ns = 0; !is_closing_ || (next_attempt_ns() < deadline_ns_ && !is_out_of_time());) {
    const uint64_t now_ns = monotonic_ns();
    if (chore_ && now_ns >= chore_ns) {
      lock.unlock();
      chore_();
      lock.lock();
      chore_ns = now_ns + ns_per_second;
    } else if (!queue_.empty() && queue_.front().posted_ns + max_job_age_ns < now_ns) {
      drop_first();
    } else if (next_attempt_ns() <= now_ns) {
      attempt_first(lock);
    } else {
      const uint64_t wake_ns = std::min(next_attempt_ns(), chore_ ? chore_ns : now_ns + max_back_off_ns);
      changed_.wait_for(lock, std::chrono::nanoseconds(wake_ns - now_ns));
    }
  }
  while (!queue_.empty()) drop_first();
}

void Outbox::attempt_first(std::unique_lock<std::mutex>& lock) {
  Entry entry = std::move(queue_.front());
  queue_.pop_front();
  const bool is_last_chance = is_closing_;
  lock.unlock();
  Delivery delivery;
  try {
    delivery = entry.job.attempt();
  } catch (const std::exception& error) {
    delivery = {Delivery::Outcome::Never, error.what()};
  }
  const bool is_done = delivery.outcome == Delivery::Outcome::Done;
  if (!is_done) complain(delivery.why, delivery.outcome == Delivery::Outcome::Later && !is_last_chance);
  lock.lock();

  counts_.failed_attempts += is_done ? 0 : 1;
  if (delivery.outcome == Delivery::Outcome::Later) {
    if (is_last_chance && delivery.least_wait_ns == 0) deadline_ns_ = 0;
    return postpone(std::move(entry), delivery.least_wait_ns);
  }
  back_off_ns_ = 0;
  counts_.queued_bytes -= entry.job.bytes;
  counts_.done_bytes += is_done ? entry.job.bytes : 0;
  ++(is_done ? counts_.done : counts_.dropped);
}

void Outbox::postpone(Entry entry, uint64_t least_wait_ns) {
  back_off_ns_ = std::clamp(2 * back_off_ns_, first_back_off_ns, max_back_off_ns);
  // A thousand agents must not all come back at once.
  std::random_device random;
  retry_ns_ = monotonic_ns() + std::uniform_int_distribution(back_off_ns_ / 2, back_off_ns_)(random);
  embargo_ns_ = monotonic_ns() + std::min(least_wait_ns, max_job_age_ns);
  const bool yields = ++entry.attempts % attempts_in_a_row == 0;
  queue_.insert(yields ? queue_.end() : queue_.begin(), std::move(entry));
}

void Outbox::complain(const std::string& why, bool will_retry) {
  const uint64_t rest_ns = why == last_complaint_ ? complaint_period_ns : ns_per_second;
  if (complained_ns_ != 0 && monotonic_ns() < complained_ns_ + rest_ns) return;
  last_complaint_ = why;
  complained_ns_ = monotonic_ns();
  notify(why + (will_retry ? "; it will be tried again" : "; this profile is dropped"));
}

}  // namespace clrprobe
