#include "record/waits/wait_ledger.h"

#include <bpf/bpf.h>
#include <algorithm>
#include <numeric>
#include "base/clock.h"
#include "kernel/skeleton.h"

#include "profile/markers.h"

namespace clrprobe {

template <typename Key>
static std::vector<Key> keys_of_map(const bpf_map* map) {
  std::vector<Key> keys;
  // An entry that vanishes under the walk sends it back to the start.
  const size_t limit = size_t{2} * bpf_map__max_entries(map);
  for (Key key{}; keys.size() < limit &&
                  bpf_map_get_next_key(bpf_map__fd(map), keys.empty() ? nullptr : &keys.back(), &key) == 0;)
    keys.push_back(key);
  return keys;
}

WaitLedger::WaitLedger(Channel& channel, Terms terms)
    : channel_(channel),
      terms_(std::move(terms)),
      sleeper_finder_(channel.bpf(), program, channel.target().process().pid()) {
  static_assert(WAIT_PROBE_BEGIN == 0 && WAIT_PROBE_END == 1);
  channel.define({.wants_stack = true, .on_sample = [this](const Sample& sample) { begin_wait(sample); }});
  channel.define({.wants_stack = true, .on_sample = [this](const Sample& sample) { end_wait(sample); }});
}

// The maps are those of all targets, and nothing else would free this one's entries.
WaitLedger::~WaitLedger() {
  forget_kernel_waits();
}

void WaitLedger::forget_kernel_waits() {
  const auto& maps = channel_.bpf().skeleton().maps;
  for (const uint64_t key : keys_of_map<uint64_t>(maps.waits)) {
    Wait wait{};
    if (bpf_map_lookup_elem(bpf_map__fd(maps.waits), &key, &wait) == 0 &&
        wait.target == channel_.slot().id() && wait.channel == channel_.id())
      bpf_map_delete_elem(bpf_map__fd(maps.waits), &key);
  }
  for (const UnsentWaitsKey& key : unsent_keys()) bpf_map_delete_elem(bpf_map__fd(maps.unsent_waits), &key);
}

void WaitLedger::search(bool takes_older) {
  sleeper_finder_.run({.pid = static_cast<uint32_t>(channel_.target().process().pid()),
                       .target = channel_.slot().id(),
                       .channel = channel_.id(),
                       .takes_older = takes_older});
}

void WaitLedger::stop(uint64_t end_ns) {
  prepare_interval();
  stop_ns_ = end_ns;
}

void WaitLedger::close_all() {
  complete_interval();
  open_.clear();
}

void WaitLedger::resume(uint64_t start_ns) {
  resumed_ns_ = start_ns;
  stop_ns_ = Recorder::never;
  start();
}

void WaitLedger::prepare_interval() {
  find_sleepers();
  confirm_open_waits();
}

void WaitLedger::begin_wait(const Sample& sample) {
  // Its last wait's end was lost.
  if (auto earlier = open_.extract(sample.tid)) charge(earlier.mapped(), earlier.mapped().confirmed_until_ns);
  const auto cause = terms_.cause_of(sample);
  constexpr size_t max_hashes = 100'000;
  if (stacks_by_hash_.size() < max_hashes) {
    const uint64_t hash =
        std::accumulate(sample.frames.begin(), sample.frames.end(), uint64_t{0}, hash_with_frame) ^
        (sample.chain ? sample.chain->hash : 0);
    stacks_by_hash_[hash] = cause ? std::optional(cause->stack) : std::nullopt;
  }
  if (!cause) return;
  // One that began while the probes were away counts from their return, and not as a new one.
  const bool is_resumed = resumed_ns_ != 0 && sample.values[WAIT_SLEEP] == LOCK_ANY_SLEEP;
  open_[sample.tid] = {
      .since_ns = sample.values[WAIT_SINCE],
      .charged_until_ns = is_resumed ? resumed_ns_ : std::max(sample.values[WAIT_SINCE], channel_.start_ns()),
      .walked_ns = sample.walked_ns,
      .weight = sample.values[WAIT_WEIGHT],
      .is_new = cause->is_new && !is_resumed,
      .key = {cause->stack, channel_.thread_of(sample)}};
}

void WaitLedger::end_wait(const Sample& sample) {
  const auto found = open_.find(sample.tid);
  if (found == open_.end() || found->second.since_ns != sample.values[WAIT_SINCE]) return;
  charge(found->second, sample.time_ns);
  open_.erase(found);
}

void WaitLedger::confirm_open_waits() {
  apply_confirmation();
  Confirmation& next = confirmation_.emplace(Confirmation{.asked_ns = monotonic_ns()});
  for (const ThreadState& thread : channel_.slot().threads())
    next.by_thread[thread.tid] = thread.waits[channel_.id()];
  next.answered_ns = monotonic_ns();
}

void WaitLedger::apply_confirmation() {
  if (!confirmation_) return;
  auto [asked_ns, answered_ns, confirmed] = *std::exchange(confirmation_, std::nullopt);
  // A wait that had ended by then had its end in the ring buffer, unless that was lost.
  const bool has_all_ends = channel_.machinery().delivered_until_ns >= answered_ns;
  for (auto entry = open_.begin(); entry != open_.end();) {
    OpenWait& wait = entry->second;
    const auto [since_ns, until_ns] = confirmed[entry->first];
    if (since_ns == wait.since_ns) wait.confirmed_until_ns = until_ns;
    const bool is_over = has_all_ends && since_ns != wait.since_ns && wait.since_ns + ns_per_ms < asked_ns;
    if (is_over) charge(wait, wait.confirmed_until_ns);
    entry = is_over ? open_.erase(entry) : std::next(entry);
  }
}

void WaitLedger::charge(OpenWait& wait, uint64_t until_ns) {
  const bool woke_unread = until_ns < wait.walked_ns;
  until_ns = std::min(until_ns, stop_ns_);
  const bool is_long = until_ns > wait.since_ns + LONG_WAIT_NS;
  const auto weight = static_cast<double>(is_long ? 1 : wait.weight);
  if (weight == 0 || until_ns <= wait.charged_until_ns) return;

  if (woke_unread)
    wait.key.stack = channel_.table().push_marker(empty_stack, "[woke before its stack was read]");
  const uint64_t from_ns = std::exchange(wait.charged_until_ns, until_ns);
  const auto ns = static_cast<double>(until_ns - from_ns);
  const Amount amount{
      .value = weight * ns, .count = wait.is_new ? weight : 0, .variance = weight * (weight - 1) * ns * ns};
  terms_.add ? terms_.add(wait.key, amount, from_ns, until_ns) : channel_.add(wait.key, amount);
  // A contention counts once; a blocked thread counts in each report that shows it.
  wait.is_new = channel_.id() == CHANNEL_OFF_CPU;
}

void WaitLedger::copy_ids(KeyCopier& copy) {
  for (auto& [tid, wait] : open_) wait.key = copy(wait.key);
}

std::vector<UnsentWaitsKey> WaitLedger::unsent_keys() const {
  auto keys = keys_of_map<UnsentWaitsKey>(channel_.bpf().skeleton().maps.unsent_waits);
  std::erase_if(keys, [this](const UnsentWaitsKey& key) {
    return key.target != channel_.slot().id() || key.channel != channel_.id();
  });
  return keys;
}

void WaitLedger::charge_unsent_waits() {
  const int map = bpf_map__fd(channel_.bpf().skeleton().maps.unsent_waits);
  for (const UnsentWaitsKey& key : unsent_keys()) {
    UnsentWaits sum{};
    if (bpf_map_lookup_and_delete_elem(map, &key, &sum) != 0) continue;
    std::optional<StackId> stack;
    if (const auto known = stacks_by_hash_.find(key.stack_hash); known != stacks_by_hash_.end()) {
      stack = known->second;
    } else if (key.sleep == terms_.certain_sleep) {
      stack = channel_.table().push_marker(empty_stack, unseen_marker);
    } else {
      channel_.quality().lost_samples += sum.count;
    }
    if (!stack) continue;
    channel_.add({*stack}, {static_cast<double>(sum.duration_ns), static_cast<double>(sum.count)});
    channel_.note(
        "some waits came faster than they could be read, and were added up without their thread; [unseen] "
        "stands for stacks that no other wait had");
  }
}

void WaitLedger::complete_interval() {
  apply_confirmation();
  for (auto& [tid, wait] : open_) charge(wait, wait.confirmed_until_ns);
  charge_unsent_waits();
  stacks_by_hash_.clear();
}

}  // namespace clrprobe
