#include "record/waits/lock_holders.h"

#include <set>

#include "runtime/events/wait_sites.h"

namespace clrprobe {

LockHolders::LockHolders(const Channel& channel, ManagedState& state)
    : channel_(channel), state_(state), objects_(state) {
  const Runtime& runtime = channel.target().runtime();
  const auto sites = runtime.version().major < 11
                         ? find_monitor_wait(runtime, EventCatalogue::of(runtime.code()))
                         : std::nullopt;
  if (!sites) return;
  monitor_wait_ = runtime.code().function_at(sites->entries.front()).value_or(Function());
  monitor_wait_.start += runtime.bias();
  monitor_wait_.end += runtime.bias();
}

bool LockHolders::is_in_monitor(const Sample& sleeper) const {
  return std::ranges::any_of(sleeper.frames, [this](uint64_t frame) {
    return monitor_wait_.contains(code_address_of(frame).inside_instruction());
  });
}

// The function that waits keeps its lock in its frame, or in a register that one of its callees saves.
std::vector<uint64_t> LockHolders::candidates(const Sample& sleeper,
                                              std::span<const WalkPosition> positions) const {
  constexpr size_t callees = 3;
  constexpr size_t max_words = 1024;
  for (size_t i = 0; i + 1 < positions.size(); ++i) {
    const uint64_t frame = sleeper.frames[i];
    if (!monitor_wait_.contains(code_address_of(frame).inside_instruction()) &&
        channel_.table().frame(channel_.code().at(frame, sleeper.time_ns).frame).name !=
            "System.Threading.Lock.TryEnterSlow")
      continue;
    const uint64_t first = positions[i - std::min(i, callees)].stack_pointer;
    auto words = state_.runtime.array<uint64_t>(
        first, std::min<uint64_t>((positions[i + 1].stack_pointer - first) / 8, max_words));
    std::erase_if(words, [](uint64_t word) { return word % 8 != 0 || word < UINT16_MAX; });
    std::ranges::sort(words);
    words.erase(std::unique(words.begin(), words.end()), words.end());
    return words;
  }
  return {};
}

std::optional<uint32_t> LockHolders::thread_with(uint64_t inner_id) {
  const Process& process = channel_.target().process();
  for (const pid_t tid : threads_.empty() ? process.thread_ids() : std::vector<pid_t>())
    threads_[process.inner_pid() == process.pid() ? tid : process.inner_thread_id(tid)] = tid;
  const auto found = threads_.find(inner_id);
  return found == threads_.end() ? std::nullopt : std::optional(found->second);
}

// AwareLock (vm/syncblk.h) has its holder's system id from .NET 8 on. Its state is that of Lock, with fewer
// flags.
std::optional<uint32_t> LockHolders::holder_of_monitor(uint64_t address) {
  constexpr uint32_t one_waiter = 1 << 6;
  constexpr uint32_t max_count = 1 << 16;
  struct AwareLock {
    uint32_t state, recursion;
    uint64_t holder, holder_system_id;
  };
  const auto lock = state_.runtime.field<AwareLock>(address, 0);
  const bool is_contended = (lock.state & 1) && lock.state >= one_waiter &&
                            lock.state / one_waiter < max_count && lock.recursion - 1 < max_count;
  return is_contended && lock.holder != 0 ? thread_with(lock.holder_system_id) : std::nullopt;
}

uint64_t LockHolders::inner_id_of_managed(uint32_t id) const {
  constexpr size_t max_threads = 32768;
  const RuntimeMemory& runtime = state_.runtime;
  const RuntimeLayout& layout = runtime.layout;
  uint64_t thread = runtime.pointer(runtime.pointer(layout.thread_store_variable), layout.store_first_thread);
  for (size_t i = 0; thread != 0 && i < max_threads;
       ++i, thread = runtime.pointer(thread, layout.thread_link)) {
    if (runtime.field<uint32_t>(thread, layout.thread_managed_id) == id)
      return runtime.pointer(thread, layout.thread_system_id);
  }
  return 0;
}

std::optional<uint32_t> LockHolders::holder_of_lock(uint64_t object) {
  constexpr uint32_t one_waiter = 1 << 7;
  if (lock_type_ == 0 || objects_.type_of(object) != lock_type_ ||
      objects_.field<uint32_t>(object, "_state") < one_waiter)
    return std::nullopt;
  const auto id = objects_.field<uint32_t>(object, "_owningThreadId");
  if (id == 0) return std::nullopt;
  return thread_with(channel_.target().runtime().version().major >= 11 ? inner_id_of_managed(id) : id);
}

std::optional<uint32_t> LockHolders::holder_of(const std::vector<uint64_t>& candidates, bool is_monitor,
                                               uint32_t waiter) {
  if (!is_monitor && lock_type_ == 0) lock_type_ = find_core_type(state_, "System.Threading", "Lock");
  std::set<uint32_t> holders;
  for (const uint64_t candidate : candidates) {
    // A lock that it took a moment ago may still be there.
    if (const auto holder = is_monitor ? holder_of_monitor(candidate) : holder_of_lock(candidate);
        holder && *holder != waiter)
      holders.insert(*holder);
  }
  return holders.size() == 1 ? std::optional(*holders.begin()) : std::nullopt;
}

}  // namespace clrprobe
