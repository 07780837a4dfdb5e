#pragma once

#include <functional>
#include <optional>

#include "profile/own_code.h"

namespace clrprobe {

// A sample of `waits` has what is waited for as its type. Its value is the time waited, by estimate, and its
// count how many waited at the last look.
inline constexpr std::string_view lock_wait = "lock";
inline constexpr std::string_view runtime_wait = "the runtime";
inline constexpr std::string_view semaphore_await = "SemaphoreSlim.WaitAsync";
inline constexpr std::string_view queue_await = "a thread of the pool";

inline constexpr const char* waiter_label = "waiter";
inline constexpr const char* worker_waiter = "worker";
inline constexpr const char* thread_waiter = "thread";
inline constexpr const char* await_waiter = "await";
inline constexpr const char* longest_label = "longest_ms";
inline constexpr const char* lock_holder_label = "lock_holder";
inline constexpr const char* deadlock_label = "deadlocked_with";  // The id of the thread that holds its lock.

struct WaitRow {
  bool is_await = false;
  std::string call;
  Place place;
  double now = 0;
  double average = 0;
  double average_workers = 0;  // The part of that which are threads of the pool.
  double longest_ns = 0;
  std::string holder;  // Of the longest wait's lock.
};

// Threads before awaits, and most first.
std::vector<WaitRow> wait_rows_of(const Profile& profile);

struct DeadlockedThread {
  uint32_t tid = 0;
  uint32_t holder = 0;
  Place place;
};
std::vector<DeadlockedThread> deadlocks_of(const Profile& profile);

struct PoolHealth {
  static PoolHealth of(const ProfileInfo& info);

  void add_look(size_t workers_now, size_t blocked_now, std::optional<uint64_t> queued_now);
  void for_each_figure(const std::function<void(const char*, double)>& visit) const;

  // Work has waited while most workers were blocked, for a third of the time.
  bool is_starved() const { return starved_looks >= 2 && 3 * starved_looks >= queue_looks; }
  // More work has waited than there are workers, nearly all the time.
  bool is_behind() const { return behind_looks >= 2 && 10 * behind_looks >= 9 * queue_looks; }

  double first_workers = -1;
  double workers = 0;  // These three: at the last look, or the last that found it starved.
  double blocked = 0;
  double queued = 0;
  double queue_looks = 0;
  double starved_looks = 0;
  double behind_looks = 0;
};

}  // namespace clrprobe
