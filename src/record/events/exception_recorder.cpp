#include "record/events/exception_recorder.h"

#include <fmt/core.h>

#include "profile/markers.h"

namespace clrprobe {

ThrowCounter require_throw_counter(const Runtime& runtime) {
  auto counter = find_throw_counter(runtime, EventCatalogue::of(runtime.code()));
  if (counter) return std::move(*counter);
  throw Error(
      fmt::format("cannot find where this build of .NET {} reports a throw", runtime.version().text()),
      fmt::format("try `clrprobe trace -p {} --enable-events --stacks ExceptionThrown`",
                  runtime.process().pid()));
}

ExceptionRecorder::ExceptionRecorder(Channel& channel, StackView view, bool wants_messages,
                                     std::optional<double> budget)
    : ThrottledRecorder(channel, budget, "on_probe"),
      channel_(channel),
      view_(view),
      wants_messages_(wants_messages),
      counter_(require_throw_counter(channel.target().runtime())),
      probes_(channel),
      own_counter_(find_exception_count(channel.target().runtime())) {
  channel.set_route("every throw");
  if (wants_messages) counter_.site.fields.push_back(counter_.message);
  probes_.add(counter_.site, true, [this](const Sample& sample) { on_throw(sample); });
}

void ExceptionRecorder::on_throw(const Sample& sample) {
  if (!counter_.is_throw(sample.values)) return;
  StackTable& table = channel_.table();
  const FrameId type = channel_.types().at(sample.values[0], sample).frame;
  SampleKey key{table.push(channel_.stack_of(sample, view_), type), channel_.thread_of(sample)};
  if (sample.values[ThrowCounter::stack_trace_field] != 0) {
    key.labels = table.intern(Labels{{rethrow_label, "true"}});
  } else if (wants_messages_) {
    const auto [first, is_new] = first_messages_.try_emplace(key.stack);
    if (is_new) {
      const std::string message = decode_payload(channel_, "", counter_.site.fields, sample).back().text;
      first->second =
          table.intern(Labels{{message_label, message.empty() ? "[the type's default]" : message}});
    }
    key.labels = first->second;
  }
  add(key, {1, 1}, sample.time_ns, sample.time_ns);
}

void ExceptionRecorder::complete_interval() {
  ThrottledRecorder::complete_interval();
  double rethrows = 0;
  for (const auto& [key, amount] : channel_.samples())
    rethrows += channel_.table().labels(key.labels).contains(rethrow_label) ? amount.value : 0;
  channel_.set_figure(rethrows_figure, rethrows);
  first_messages_.clear();
}

std::optional<uint32_t> ExceptionRecorder::events_so_far() const {
  return channel_.target().process().read<uint32_t>(own_counter_.value_or(0));
}

std::optional<OwnCount> ExceptionRecorder::own_count() {
  const auto count = events_so_far();
  return count ? std::optional(OwnCount{*count, 0, "exceptions"}) : std::nullopt;
}

Error ExceptionRecorder::why_empty() const {
  return Error(
      fmt::format("process {} threw no exception while it was recorded", channel_.target().process().pid()),
      "record for longer, or while it is under load", ExitStatus::NothingRecorded);
}

Kind exceptions_kind(StackView view, bool wants_messages, std::optional<double> budget) {
  return {.channel = CHANNEL_EXCEPTIONS,
          .profile = ProfileKind::Exceptions,
          .programs = {"on_probe"},
          .ring_bytes = ring_bytes_for_bursts,
          .plans_per_target = 16,
          .make_recorder = recorder_maker<ExceptionRecorder>(view, wants_messages, budget)};
}

}  // namespace clrprobe
