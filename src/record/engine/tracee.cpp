#include "record/engine/tracee.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "profile/ownership.h"

namespace clrprobe {

Tracee::Tracee(std::unique_ptr<Target> target, Machinery& machinery, std::span<const Kind> kinds)
    : machinery_(machinery),
      target_(std::move(target)),
      slot_(machinery.bpf, target_->process(), collector_signs_of(*target_)),
      stacks_(*target_, slot_, machinery.walk_tables),
      jit_(*target_) {
  const Process& process = target_->process();
  info_ = {.pid = static_cast<uint32_t>(process.pid()),
           .command = process.command_line(),
           .program = process.program_name(),
           .runtime = target_->has_runtime() ? target_->runtime().description() : ""};
  info_.are_lines_implied = target_->symbolizer().are_lines_implied();
  if (std::ranges::any_of(kinds, &Kind::wants_logical_stacks))
    stacks_.add_logical_stacks(machinery.bpf.async_sets());
  for (const Kind& kind : kinds)
    recorders_.emplace_back(Channel::Parts{machinery, *target_, slot_, stacks_}, kind);
  for (RunningRecorder& recorder : recorders_) recorder.start();
  jit_.read();
  jit_.begin_interval();
  target_->release();
}

bool Tracee::is_running() const {
  return !is_gone_ && std::ranges::any_of(recorders_, &RunningRecorder::is_running);
}

const std::vector<std::string>& Tracee::warnings() {
  for (std::string& warning : target_->symbolizer().take_warnings()) {
    if (std::ranges::count(warnings_, warning) == 0) warnings_.push_back(std::move(warning));
  }
  return warnings_;
}

void Tracee::wake_soon() {
  due_ns_ = 0;
  std::ranges::for_each(recorders_, &RunningRecorder::wake_soon);
}

uint64_t Tracee::rests_until_ns(uint64_t now_ns) const {
  return machinery_.is_continuous && now_ns + drain_period_ns < due_ns_ ? due_ns_ : 0;
}

void Tracee::deliver(const SampleRecord& header, Bytes record) {
  due_ns_ = 0;
  const size_t word_count = header.value_count + header.data_words + header.frame_count;
  const auto recorder = std::ranges::find(recorders_, static_cast<ChannelId>(channel_of_probe(header.probe)),
                                          &RunningRecorder::channel);
  const size_t chain_bytes = size_t{8} * header.chain_words;
  if (record.size() != sizeof header + 8 * word_count + chain_bytes || chain_bytes > sizeof chain_ ||
      recorder == recorders_.end())
    return;
  std::memcpy(&chain_, record.last(chain_bytes).data(), chain_bytes);

  const std::span words(reinterpret_cast<const uint64_t*>(record.data() + sizeof header), word_count);
  recorder->deliver(
      header,
      {.time_ns = header.time_ns,
       .cpu = header.cpu,
       .collections = header.collections,
       .no_background_gc = header.no_background_gc != 0,
       .finalizer_naps = header.finalizer_naps,
       .tid = header.tid,
       .thread_name = {header.thread_name, strnlen(header.thread_name, sizeof header.thread_name)},
       .values = words.first(header.value_count),
       .data = record.subspan(sizeof header + size_t{8} * header.value_count, size_t{8} * header.data_words),
       .frames = words.last(header.frame_count),
       .walk_end = static_cast<WalkEnd>(header.walk_end),
       .chain = chain_bytes > 0 ? &chain_ : nullptr});
}

uint64_t Tracee::tend(uint64_t now_ns, bool is_caught_up) {
  if (is_caught_up) stacks_.code().expire_idle(now_ns);
  uint64_t next_ns = Recorder::never;
  for (RunningRecorder& recorder : recorders_) next_ns = std::min(next_ns, recorder.tend(monotonic_ns()));
  due_ns_ = next_ns;

  // One that is nearly due shares this wake-up.
  if (now_ns + drain_period_ns < next_watch_ns_) return next_ns;
  next_watch_ns_ = now_ns + machinery_.idle_period(watch_period_ns);
  is_gone_ |= target_->process().memory_is_gone();
  if (is_running()) jit_.read();
  for (RunningRecorder& recorder : recorders_) {
    if (!is_gone_) recorder.watch();
  }
  return next_ns;
}

Meters Tracee::read_meters() {
  if (!gauges_) gauges_.emplace(*target_);
  Meters meters{.pid = target_->process().pid(), .gauges = gauges_->read()};
  for (const RunningRecorder& recorder : recorders_) {
    if (recorder.has_started()) meters.totals[recorder.kind()] = recorder.total();
    meters.lost_samples += recorder.progress().lost_samples;
    meters.cost_ns += recorder.cost_ns();
  }
  return meters;
}

std::vector<Recorded> Tracee::complete_interval() {
  due_ns_ = 0;
  std::vector<Recorded> all;
  for (RunningRecorder& recorder : recorders_) {
    if (recorder.has_interval()) recorder.complete_interval(info_, all);
  }
  const bool starts_afresh = stacks_.is_over_bound();
  warnings();
  std::ranges::move(target_->symbolizer().missing_pdb_notes(), std::back_inserter(warnings_));
  jit_.read();
  for (Recorded& recorded : all) {
    Profile& profile = recorded.profile;
    jit_.describe_interval(profile.info);
    profile.info.assemblies = target_->symbolizer().assemblies();
    recorded.warnings = warnings_;
    profile.info.notes.insert(profile.info.notes.end(), warnings_.begin(), warnings_.end());
    if (!starts_afresh || &recorded != &all.back()) {
      profile.add_all(stacks_.table(), std::exchange(profile.samples(), {}));
      continue;
    }
    // A large table is handed over, so that it is not in memory twice.
    static_cast<StackTable&>(profile) = stacks_.start_afresh();
    KeyCopier copy(profile, stacks_.table());
    for (RunningRecorder& recorder : recorders_) recorder.copy_ids(copy);
  }
  for (Recorded& recorded : all) mark_own_code(recorded.profile);
  jit_.begin_interval();
  warnings_.clear();
  return all;
}

}  // namespace clrprobe
