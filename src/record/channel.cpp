#include "record/channel.h"

#include <fmt/format.h>
#include <algorithm>
#include <cstring>
#include <stdexcept>
#include <utility>
#include "runtime/withheld.h"

namespace clrprobe {

Channel::~Channel() {
  open(false);
  for (uint32_t number = 0; number < probes_.size(); ++number)
    bpf().remove_plan(probe_id(slot().id(), id_, number));
}

ProbeId Channel::define(Probe probe) {
  const ProbeId id = probe_id(slot().id(), id_, probes_.size());
  probes_.emplace_back();
  redefine(id, std::move(probe));
  return id;
}

void Channel::redefine(ProbeId id, Probe probe) {
  if (probe.fetches.size() > MAX_FETCHES) throw std::length_error("a probe has too many fetches");
  if (!probe.fetches.empty() || !probe.wants_stack) {
    ProbePlan plan{.fetch_count = static_cast<uint32_t>(probe.fetches.size()),
                   .wants_stack = probe.wants_stack};
    std::ranges::transform(probe.fetches, plan.fetches, &Fetch::plan);
    bpf().set_plan(id, plan);
  }
  probes_[number_of_probe(id)] = std::move(probe);
}

Uprobes& Channel::uprobes(const ElfModule& module, std::span<const ProbeSite> sites,
                          const std::string& program) {
  return uprobes_.emplace_back(target().process(), module, bpf().program(program), sites, bpf().closer());
}

Uprobes& Channel::uprobes(const ElfModule& module, std::span<const FetchSite> sites,
                          const std::string& program, const std::function<void(const Sample&)>& on_sample) {
  std::vector<ProbeSite> defined;
  defined.reserve(sites.size());
  for (const auto& [address, fetches, is_known] : sites)
    defined.push_back({address, define({.fetches = fetches, .on_sample = on_sample}), is_known});
  return uprobes(module, defined, program);
}

void Channel::open(bool is_open) {
  volatile TargetState& state = slot().state();
  state.open_channels = (state.open_channels & ~(uint64_t{1} << id_)) | uint64_t{is_open} << id_;
  if (logical()) state.logical_channels = state.logical_channels | uint64_t{1} << id_;
  if (is_open) return;
  for (Uprobes& probes : uprobes_) probes.detach();
}

void Channel::deliver(const SampleRecord& header, Sample& sample) {
  parts_.stacks.finish_walk(header, sample, logical());
  static const bool is_blind = is_withheld("samples");
  if (const uint32_t number = number_of_probe(header.probe); number < probes_.size() && !is_blind)
    probes_[number].on_sample(sample);
}

Sample Channel::walk_sleeper(const ThreadState& thread) const {
  Sample sample{.time_ns = thread.time_ns,
                .tid = thread.tid,
                .thread_name = {thread.name, strnlen(thread.name, sizeof thread.name)},
                .walk_end = WALK_LEFT_TO_READER};
  parts_.stacks.finish_walk({.time_ns = thread.time_ns,
                             .walk_end = WALK_LEFT_TO_READER,
                             .position = thread.position,
                             .stack_top = thread.stack_top},
                            sample, logical());
  return sample;
}

// The kernel takes a probe out when the thread that it was tied to exits.
void Channel::restore_probes() {
  for (Uprobes& probes : uprobes_) {
    if (probes.are_in_place()) continue;
    probes.detach();
    probes.attach();
    count_note(fmt::format(
        "the kernel took probes out and they were put back, so up to {} ms may be missing each time",
        machinery().idle_period(watch_period_ns) / ns_per_ms));
  }
}

uint64_t& Channel::times_noted(const std::string& text) {
  const auto known = std::ranges::find_if(notes_, [&](const auto& note) { return note.first == text; });
  return known != notes_.end() ? known->second : notes_.emplace_back(text, 0).second;
}

void Channel::describe_interval(ProfileInfo& info) {
  const uint64_t losses = lost_samples();
  info.route = route_;
  info.figures = std::exchange(figures_, {});
  if (wants_logical_stacks_) info.why_physical = parts_.stacks.why_physical();

  info.cost_ns = cost_ns_;
  info.is_total_counted = is_total_counted_;
  info.quality = std::exchange(quality_, {});
  info.quality.lost_samples += losses - std::exchange(reported_losses_, losses);
  info.notes = caveats_;
  for (const auto& [text, times] : std::exchange(notes_, {}))
    info.notes.push_back(times > 1 ? fmt::format("{} ({} times)", text, times) : text);
}

}  // namespace clrprobe
