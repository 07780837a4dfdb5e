#include "record/events/stack_counter.h"

#include <fmt/core.h>
#include <unordered_map>
#include "record/events/event_recorder.h"

namespace clrprobe {
namespace {

constexpr size_t max_labelled_stack_nodes = 2'000'000;

EventPlan without_payloads(EventPlan plan) {
  for (EventPlan::Probe& probe : plan.probes) probe.site.fields.clear();
  return plan;
}

class StackCounter : public EventRecorder {
 public:
  StackCounter(Channel& channel, MatchedSites sites, StackCountOptions options);

  void copy_ids(KeyCopier& /*copy*/) override { labels_.clear(); }
  bool has_result(const Samples& samples) const override {
    return !samples.empty() || channel().lost_samples() > 0;
  }

 private:
  void count(const Sample& sample, const EventPlan::Probe* event);
  StackId stack_with_addresses(const Sample& sample);
  std::string label(const std::string& name, uint64_t address, uint64_t start) const;

  StackCountOptions options_;
  MatchedSites sites_;
  // By address; the first id is that of the plain name, which shows when the code was replaced.
  std::unordered_map<uint64_t, std::pair<FrameId, FrameId>> labels_;
};

StackCounter::StackCounter(Channel& channel, MatchedSites sites, StackCountOptions options)
    : EventRecorder(channel, without_payloads(sites.events), true,
                    [this](const EventPlan::Probe& event, const Sample& sample) { count(sample, &event); }),
      options_(std::move(options)),
      sites_(std::move(sites)) {
  const ProbeId probe = channel.define(
      {.wants_stack = true, .on_sample = [this](const Sample& sample) { count(sample, nullptr); }});
  for (const uint64_t address : sites_.functions) probes().add(*sites_.module, address, probe);
  options_.on_matched(sites_.count());
}

std::string StackCounter::label(const std::string& name, uint64_t address, uint64_t start) const {
  return (options_.with_addresses ? fmt::format("{:<16x} ", address) : "") + name +
         (options_.with_offsets && start != 0 ? fmt::format("+{:#x}", address - start) : "");
}

StackId StackCounter::stack_with_addresses(const Sample& sample) {
  StackTable& table = channel().table();
  const StackId plain = channel().stack_of(sample, StackView::Everything);
  if (table.stack_count() >= max_labelled_stack_nodes) return plain;
  const FrameId root = table.frames_from_root(plain).front();
  StackId stack = sample.walk_end == WALK_AT_ROOT ? empty_stack : table.push(empty_stack, root);
  for (auto frame = sample.frames.rbegin(); frame != sample.frames.rend(); ++frame) {
    const FrameId name = channel().code().at(*frame, sample.time_ns).frame;
    const auto [known, is_new] = labels_.try_emplace(*frame);
    if (is_new || known->second.first != name) {
      const CodeAddress at = code_address_of(*frame);
      const ResolvedCode code = channel().target().symbolizer().code_at(at);
      const Frame labelled{label(table.frame(name).name, at.address, code.named ? code.start : 0)};
      known->second = {name, table.intern(labelled)};
    }
    stack = table.push(stack, known->second.second);
  }
  return stack;
}

void StackCounter::count(const Sample& sample, const EventPlan::Probe* event) {
  if (options_.cpu && sample.cpu != *options_.cpu) return;
  StackTable& table = channel().table();
  StackId stack = options_.with_addresses || options_.with_offsets
                      ? stack_with_addresses(sample)
                      : channel().stack_of(sample, StackView::Everything);
  // The leaf names the event, as it does with BCC, even where the file has no symbol for it.
  if (event) {
    const bool is_fire_function =
        event->site.address == event->event->fire && event->site.module == sites_.module;
    const uint64_t address = event->site.module->bias() + event->site.address;
    const std::string name =
        (event->is_ahead_of_gate ? "EventXplatEnabled" : "FireEtXplat") + event->event->name;
    stack = table.push(is_fire_function ? table.caller(stack) : stack,
                       table.intern(Frame{label(name, address, address)}));
  }
  channel().add({stack, table.intern(Thread{0, std::string(sample.thread_name)})}, {1, 1});
}

}  // namespace

Kind stack_count_kind(const BccPattern& pattern, const StackCountOptions& options) {
  return {.programs = {"on_probe"},
          .ring_bytes = ring_bytes_for_bursts,
          .needs_runtime = pattern.means_runtime(),
          .make_recorder = [&pattern, options](Channel& channel) {
            return std::make_unique<StackCounter>(
                channel, match_sites(channel.target(), pattern, options.enable_events), options);
          }};
}

}  // namespace clrprobe
