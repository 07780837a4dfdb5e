#include "record/waits/wait_ledger.h"

#include <bpf/bpf.h>
#include <algorithm>
#include <numeric>
#include "base/clock.h"
#include "kernel/skeleton.h"

namespace clrprobe {

BpfOptions WaitLedger::bpf_options(std::vector<std::string> programs) {
  programs.emplace_back("find_sleepers");
  return {.programs = std::move(programs), .ring_bytes = 16 << 20, .max_waiting_threads = 32768};
}

WaitLedger::WaitLedger(Session& session, Terms terms)
    : session_(session),
      terms_(std::move(terms)),
      sleeper_finder_(session.bpf(), "find_sleepers", session.target().process()) {
  static_assert(WAIT_PROBE_BEGIN == 0 && WAIT_PROBE_END == 1);
  session.define({.on_sample = [this](const Sample& sample) { begin_wait(sample); }});
  session.define({.on_sample = [this](const Sample& sample) { end_wait(sample); }});
}

void WaitLedger::search(bool takes_older) {
  session_.bpf().skeleton().bss->sleeper_search = {terms_.kind, takes_older};
  sleeper_finder_.run();
}

void WaitLedger::start() {
  search(true);
  // Their stacks must be read before they wake.
  session_.deliver_waiting_samples();
  // The recording's time counts from here.
  session_.profile().samples().clear();
  const uint64_t now_ns = monotonic_ns();
  for (auto& [tid, wait] : open_) wait.charged_until_ns = now_ns;
  has_older_waits_ = !open_.empty();
}

void WaitLedger::stop() {
  const uint64_t now_ns = monotonic_ns();
  settle();
  stop_ns_ = now_ns;
}

void WaitLedger::settle() {
  if (stop_ns_ != Recorder::never) return;
  session_.deliver_waiting_samples();
  find_sleepers();
  confirm_open_waits();
}

void WaitLedger::begin_wait(const Sample& sample) {
  // Its last wait's end was lost.
  if (auto earlier = open_.extract(sample.inner_tid))
    charge(earlier.mapped(), earlier.mapped().confirmed_until_ns);
  const auto cause = terms_.cause_of(sample);
  constexpr size_t max_hashes = 100'000;
  if (stacks_by_hash_.size() < max_hashes) {
    const uint64_t hash =
        std::accumulate(sample.frames.begin(), sample.frames.end(), uint64_t{0}, hash_with_frame);
    stacks_by_hash_[hash] = cause ? std::optional(cause->stack) : std::nullopt;
  }
  if (!cause) return;
  open_[sample.inner_tid] = {.since_ns = sample.values[WAIT_SINCE],
                             .charged_until_ns = sample.values[WAIT_SINCE],
                             .walked_ns = sample.walked_ns,
                             .weight = sample.values[WAIT_WEIGHT],
                             .is_new = cause->is_new,
                             .key = {cause->stack, session_.thread_of(sample)}};
}

void WaitLedger::end_wait(const Sample& sample) {
  const auto found = open_.find(sample.inner_tid);
  if (found == open_.end() || found->second.since_ns != sample.values[WAIT_SINCE]) return;
  charge(found->second, sample.time_ns);
  open_.erase(found);
}

void WaitLedger::confirm_open_waits() {
  const uint64_t asked_ns = monotonic_ns();
  std::unordered_map<uint32_t, ThreadState::ConfirmedWait> confirmed;
  for (const ThreadState& thread : session_.threads())
    confirmed[thread.inner_tid] = thread.waits[terms_.kind];
  // A wait that had ended by then has its end in the ring buffer, unless that was lost.
  const bool has_all_ends = session_.deliver_waiting_samples();
  for (auto entry = open_.begin(); entry != open_.end();) {
    OpenWait& wait = entry->second;
    const auto [since_ns, until_ns] = confirmed[entry->first];
    if (since_ns == wait.since_ns) wait.confirmed_until_ns = until_ns;
    const bool is_over = has_all_ends && since_ns != wait.since_ns && wait.since_ns + ns_per_ms < asked_ns;
    if (is_over) charge(wait, wait.confirmed_until_ns);
    entry = is_over ? open_.erase(entry) : std::next(entry);
  }
}

StackId WaitLedger::marker(const char* name) {
  Profile& profile = session_.profile();
  return profile.push(empty_stack, profile.intern(Frame{.name = name, .kind = FrameKind::Marker}));
}

void WaitLedger::charge(OpenWait& wait, uint64_t until_ns) {
  until_ns = std::min(until_ns, stop_ns_);
  const bool is_long = until_ns > wait.since_ns + LONG_WAIT_NS;
  const auto weight = static_cast<double>(is_long ? 1 : wait.weight);
  if (weight == 0 || until_ns <= wait.charged_until_ns) return;

  Profile& profile = session_.profile();
  if (!wait.carried_frames.empty()) {
    wait.key = {empty_stack, profile.intern(wait.carried_thread)};
    for (const Frame& frame : std::exchange(wait.carried_frames, {}))
      wait.key.stack = profile.push(wait.key.stack, profile.intern(frame));
  }
  if (until_ns < wait.walked_ns) wait.key.stack = marker("[woke before its stack was read]");
  const auto ns = static_cast<double>(until_ns - std::exchange(wait.charged_until_ns, until_ns));
  profile.add(
      wait.key,
      {.value = weight * ns, .count = wait.is_new ? weight : 0, .variance = weight * (weight - 1) * ns * ns});
  // A contention counts once; a blocked thread counts in each report that shows it.
  wait.is_new = terms_.kind == WAIT_OFF_CPU;
}

void WaitLedger::carry_over(OpenWait& wait) {
  if (!wait.carried_frames.empty()) return;
  const Profile& profile = session_.profile();
  for (const FrameId frame : profile.frames_from_root(wait.key.stack))
    wait.carried_frames.push_back(profile.frame(frame));
  wait.carried_thread = profile.thread(wait.key.thread);
}

void WaitLedger::charge_unsent_waits() {
  const int map = bpf_map__fd(session_.bpf().skeleton().maps.unsent_waits);
  std::vector<UnsentWaitsKey> keys;
  for (UnsentWaitsKey key{}; bpf_map_get_next_key(map, keys.empty() ? nullptr : &keys.back(), &key) == 0;)
    keys.push_back(key);
  Profile& profile = session_.profile();
  for (const UnsentWaitsKey& key : keys) {
    UnsentWaits sum{};
    if (bpf_map_lookup_and_delete_elem(map, &key, &sum) != 0) continue;
    std::optional<StackId> stack;
    if (const auto known = stacks_by_hash_.find(key.stack_hash); known != stacks_by_hash_.end()) {
      stack = known->second;
    } else if (key.sleep == terms_.certain_sleep) {
      stack = marker("[unseen]");
    } else {
      profile.info.quality.lost_samples += sum.count;
    }
    if (!stack) continue;
    profile.add({*stack}, {static_cast<double>(sum.duration_ns), static_cast<double>(sum.count)});
    session_.note(
        "some waits came faster than they could be read, and were added up without their thread; [unseen] "
        "stands for stacks that no other wait had");
  }
}

void WaitLedger::complete_profile() {
  settle();
  for (auto& [tid, wait] : open_) {
    charge(wait, wait.confirmed_until_ns);
    carry_over(wait);
  }
  charge_unsent_waits();
  stacks_by_hash_.clear();
}

}  // namespace clrprobe
