#pragma once

#include <map>
#include <optional>
#include <span>

#include "binary/code_index.h"
#include "record/channel.h"
#include "runtime/naming/object_reader.h"

namespace clrprobe {

// Who holds the lock that a thread sleeps for. The waiter's frames point at the lock, among stale words and
// others. So a word counts only if it leads to a lock that is held and has waiters, and all such must agree.
class LockHolders {
 public:
  LockHolders(const Channel& channel, ManagedState& state);

  // It sleeps in the runtime's own wait for a Monitor, which there is up to .NET 10.
  bool is_in_monitor(const Sample& sleeper) const;
  // The addresses that its lock may have. `positions` are those of its frames.
  std::vector<uint64_t> candidates(const Sample& sleeper, std::span<const WalkPosition> positions) const;
  // Before holder_of(), whenever threads may have come or gone.
  void forget_threads() { threads_.clear(); }
  std::optional<uint32_t> holder_of(const std::vector<uint64_t>& candidates, bool is_monitor,
                                    uint32_t waiter);

 private:
  std::optional<uint32_t> holder_of_monitor(uint64_t address);
  std::optional<uint32_t> holder_of_lock(uint64_t object);
  std::optional<uint32_t> thread_with(uint64_t inner_id);
  uint64_t inner_id_of_managed(uint32_t id) const;

  const Channel& channel_;
  ManagedState& state_;
  ObjectReader objects_;
  Function monitor_wait_;  // In the process.
  uint64_t lock_type_ = 0;
  std::map<uint64_t, uint32_t> threads_;  // By their ids in the target's PID namespace.
};

}  // namespace clrprobe
