#include "record/events/stack_counter.h"

#include <fmt/core.h>

namespace clrprobe {
namespace {

constexpr size_t max_labelled_stack_nodes = 2'000'000;

EventPlan without_payloads(EventPlan plan) {
  for (EventPlan::Probe& probe : plan.probes) probe.site.fields.clear();
  return plan;
}

}  // namespace

StackCounter::StackCounter(Target& target, const BccPattern& pattern, const StackCountOptions& options,
                           bool is_held)
    : options_(options),
      sites_(match_sites(target, pattern, options.enable_events)),
      session_(target, ProfileKind::Events, bpf_options_for(sites_.events, !options.is_one_of_many)),
      recorder_(session_, without_payloads(sites_.events), true, is_held,
                [this](const EventPlan::Probe& event, const Sample& sample) { count(sample, &event); }) {
  const ProbeId probe = session_.define(
      {.wants_stack = true, .on_sample = [this](const Sample& sample) { count(sample, nullptr); }});
  for (const uint64_t address : sites_.functions) recorder_.probes().add(*sites_.module, address, probe);
}

std::string StackCounter::label(const std::string& name, uint64_t address, uint64_t start) const {
  return (options_.with_addresses ? fmt::format("{:<16x} ", address) : "") + name +
         (options_.with_offsets && start != 0 ? fmt::format("+{:#x}", address - start) : "");
}

StackId StackCounter::stack_with_addresses(const Sample& sample) {
  Profile& profile = session_.profile();
  const StackId plain = session_.stack_of(sample, StackView::Everything);
  if (profile.stack_count() >= max_labelled_stack_nodes) return plain;
  const FrameId root = profile.frames_from_root(plain).front();
  StackId stack = sample.walk_end == WALK_AT_ROOT ? empty_stack : profile.push(empty_stack, root);
  for (auto frame = sample.frames.rbegin(); frame != sample.frames.rend(); ++frame) {
    const FrameId name = session_.code().at(*frame, sample.time_ns).frame;
    const auto [known, is_new] = labels_.try_emplace(*frame);
    if (is_new || known->second.first != name) {
      const CodeAddress at = code_address_of(*frame);
      const ResolvedCode code = session_.target().symbolizer().code_at(at);
      const Frame labelled{label(profile.frame(name).name, at.address, code.named ? code.start : 0)};
      known->second = {name, profile.intern(labelled)};
    }
    stack = profile.push(stack, known->second.second);
  }
  return stack;
}

void StackCounter::count(const Sample& sample, const EventPlan::Probe* event) {
  if (options_.cpu && sample.cpu != *options_.cpu) return;
  Profile& profile = session_.profile();
  StackId stack = options_.with_addresses || options_.with_offsets
                      ? stack_with_addresses(sample)
                      : session_.stack_of(sample, StackView::Everything);
  // The leaf names the event, as it does with BCC, even where the file has no symbol for it.
  if (event) {
    const bool is_fire_function =
        event->site.address == event->event->fire && event->site.module == sites_.module;
    const uint64_t address = event->site.module->bias() + event->site.address;
    const std::string name =
        (event->is_ahead_of_gate ? "EventXplatEnabled" : "FireEtXplat") + event->event->name;
    stack = profile.push(is_fire_function ? profile.caller(stack) : stack,
                         profile.intern(Frame{label(name, address, address)}));
  }
  profile.add({stack, profile.intern(Thread{0, std::string(sample.thread_name)})}, {1, 1});
}

Profile StackCounter::take_profile() {
  Profile profile = session_.take_profile();
  labels_.clear();
  return profile;
}

}  // namespace clrprobe
