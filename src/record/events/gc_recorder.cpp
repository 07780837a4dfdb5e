#include "record/events/gc_recorder.h"

#include <fmt/core.h>

#include "runtime/alloc/gc_heap.h"

namespace clrprobe {
namespace {

// ThreadSuspend::SUSPEND_REASON, in vm/threadsuspend.h.
constexpr uint32_t suspend_for_gc = 1;
constexpr uint32_t suspend_for_gc_prep = 6;
constexpr size_t max_suspend_requests = 4096;
constexpr size_t max_collections_in_pause = 4;

}  // namespace

PauseSites require_pause_sites(const Runtime& runtime) {
  const EventCatalogue& catalogue = EventCatalogue::of(runtime.code());
  const auto fire = [&](std::string_view family) {
    const RuntimeEvent* event = catalogue.newest_called(family);
    return event ? event->fire : 0;
  };
  PauseSites sites{fire("GCSuspendEEBegin"), fire("GCSuspendEEEnd"), fire("GCRestartEEBegin"),
                   find_gc_sites(runtime)};
  if (sites.suspend_begin && sites.suspend_end && sites.restart_begin && !sites.gc.starts.empty())
    return sites;
  throw Error(
      fmt::format("cannot find where this build of .NET {} starts a collection", runtime.version().text()),
      fmt::format("try `clrprobe trace -p {} --enable-events GCStart 'GC*EE*'`", runtime.process().pid()));
}

GcRecorder::GcRecorder(Channel& channel, StackView view, std::function<void(const GcPause&)> on_pause,
                       bool wants_sizes, std::optional<double> budget)
    : ThrottledRecorder(channel, budget, "on_probe"),
      channel_(channel),
      on_pause_(std::move(on_pause)),
      sites_(require_pause_sites(channel.target().runtime())),
      probes_(channel) {
  try {
    const Runtime& whole = channel.target().runtime();
    if (wants_sizes) heap_.emplace(whole.process(), find_gc_addresses(whole));
  } catch (const Error& error) {
    notify(fmt::format("no heap sizes will be shown: {}", error.what()));
  }
  if (!on_pause_) channel.set_route("every pause");
  const ElfModule* runtime = &channel.target().runtime().module();
  probes_.add({runtime, sites_.restart_begin}, false, [this](const Sample& sample) { on_restart(sample); });
  for (const EventSite& site : sites_.gc.starts) {
    probes_.add(site, false, [this](const Sample& sample) { on_collection(sample); });
  }
  // With the server GC, the thread that asks is not the one that suspends the others.
  for (const EventSite& site : sites_.gc.triggers) {
    probes_.add(site, true,
                [this, view](const Sample& sample) { requester_ = channel_.stack_of(sample, view); });
  }
  if (sites_.gc.triggers.empty())
    notify("cannot find where this build is asked to collect; no stacks will be shown");
  probes_.add({runtime, sites_.suspend_end}, false, [this](const Sample& sample) { on_suspend_end(sample); });
  probes_.add({runtime, sites_.suspend_begin, {{{}, ValueSource::in(arch::argument(0))}}}, false,
              [this](const Sample& sample) { on_suspend_begin(sample); });
}

void GcRecorder::on_suspend_begin(const Sample& sample) {
  const auto reason = static_cast<uint32_t>(sample.values[0]);
  if (requests_.size() == max_suspend_requests) requests_.clear();
  requests_.erase(sample.tid);
  if (reason == suspend_for_gc || reason == suspend_for_gc_prep)
    requests_[sample.tid] = {sample.time_ns, reason == suspend_for_gc};
}

void GcRecorder::on_suspend_end(const Sample& sample) {
  pause_.reset();
  inducer_ = empty_stack;
  if (const auto request = requests_.extract(sample.tid)) {
    pause_ = {.start_unix_ns = request.mapped().time_ns + unix_offset_ns_};
    is_paused_to_collect_ = request.mapped().is_to_collect;
  }
}

void GcRecorder::on_collection(const Sample& sample) {
  if (!pause_ || pause_->collections.size() == max_collections_in_pause) return;
  const auto value = [&](size_t index) { return static_cast<uint32_t>(sample.values[index]); };
  const std::string_view reason = enumerator_name("GCStart", "Reason", value(2));
  const Collection collection{value(0), value(1), value(3) != 0,
                              reason.empty() ? std::to_string(value(2)) : std::string(reason)};
  if (collection.is_background) background_ = collection;
  add_collection(*pause_, collection, reason.starts_with("Induced"));
}

void GcRecorder::add_collection(GcPause& pause, const Collection& collection, bool is_induced) {
  if (requester_ && is_induced) {
    pause.requester = channel_.table().names_from_leaf(*requester_);
    inducer_ = *requester_;
    if (on_pause_) channel_.add({inducer_}, {1, 1});
  }
  requester_.reset();
  last_number_ = collection.number;
  pause.collections.push_back(collection);
}

void GcRecorder::on_restart(const Sample& sample) {
  auto pause = std::exchange(pause_, std::nullopt);
  if (!pause) return;
  const uint64_t end_unix_ns = sample.time_ns + unix_offset_ns_;
  pause->duration_ns = end_unix_ns - std::min(end_unix_ns, pause->start_unix_ns);
  // Where there is room for a no-GC region, the runtime stops the program and counts a full collection, but
  // runs none.
  const bool is_whole = std::exchange(lost_before_pause_, channel_.lost_samples()) == channel_.lost_samples();
  if (pause->collections.empty() && is_paused_to_collect_ && is_whole) {
    add_collection(*pause,
                   {last_number_ ? std::optional(*last_number_ + 1) : std::nullopt, 2, false, "NoGCRegion"},
                   true);
  }
  if (pause->collections.empty()) pause->continues = std::exchange(background_, std::nullopt);
  has_seen_pause_ = true;
  pause->heap = sizes_after(sample);
  on_pause_ ? on_pause_(*pause) : weigh(*pause, sample.time_ns);
}

void GcRecorder::weigh(const GcPause& pause, uint64_t end_ns) {
  const auto oldest = std::ranges::max_element(pause.collections, {}, &Collection::generation);
  const std::string name = oldest == pause.collections.end()
                               ? "[end of a background GC]"
                               : fmt::format("[gen {}{} GC: {}]", oldest->generation,
                                             oldest->is_background ? " background" : "", oldest->reason);
  add({channel_.table().push(inducer_, channel_.table().intern(Frame{name, FrameKind::Runtime}))},
      {static_cast<double>(pause.duration_ns), 1}, end_ns - pause.duration_ns, end_ns);
}

// What is under way will not be seen to end.
void GcRecorder::settle_window() {
  requests_.clear();
  pause_.reset();
  requester_.reset();
  background_.reset();
  last_number_.reset();
}

std::optional<HeapSizes> GcRecorder::sizes_after(const Sample& sample) {
  const auto is_latest = [&] { return channel_.target().collections_so_far() == sample.collections; };
  if (!heap_ || monotonic_ns() < next_sizes_ns_ || !is_latest()) return std::nullopt;
  const uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  const auto sizes = heap_->generation_sizes();
  // A large heap has thousands of regions, and reading them may take 2% of a core.
  next_sizes_ns_ = monotonic_ns() + 50 * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
  if (!sizes || !is_latest()) return std::nullopt;
  return HeapSizes{sizes->at(1), sizes->at(2), sizes->at(large_generation), sizes->at(pinned_generation)};
}

void GcRecorder::copy_ids(KeyCopier& copy) {
  ThrottledRecorder::copy_ids(copy);
  if (requester_) requester_ = copy({*requester_}).stack;
  inducer_ = copy({inducer_}).stack;
}

std::optional<OwnCount> GcRecorder::own_count() {
  // One may have begun before the probes were in, and one may not have ended.
  return OwnCount{channel_.target().collections_so_far().value_or(0), 2, "collections"};
}

Error GcRecorder::why_empty() const {
  const pid_t pid = channel_.target().process().pid();
  return Error(fmt::format("process {} did not collect garbage while it was recorded", pid),
               fmt::format("record for longer; `clrprobe alloc -p {}` shows how fast it allocates", pid),
               ExitStatus::NothingRecorded);
}

Kind gc_kind(StackView view, const std::function<void(const GcPause&)>& on_pause, bool wants_sizes) {
  return {.channel = CHANNEL_GC,
          .programs = {"on_probe"},
          .plans_per_target = 64,
          .make_recorder = recorder_maker<GcRecorder>(view, on_pause, wants_sizes, std::nullopt)};
}

Kind gc_pauses_kind(std::optional<double> budget) {
  Kind kind = gc_kind(StackView::Cause, nullptr);
  kind.profile = ProfileKind::Gc;
  kind.make_recorder = recorder_maker<GcRecorder>(StackView::Cause, nullptr, false, budget);
  return kind;
}

}  // namespace clrprobe
