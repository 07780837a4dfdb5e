#include "record/engine/running_recorder.h"

#include <fmt/format.h>
#include <algorithm>
#include <utility>
#include "base/resources.h"
#include "profile/markers.h"
#include "profile/views.h"

namespace clrprobe {

std::optional<Error> error_of(const std::function<void()>& action) {
  try {
    action();
    return std::nullopt;
  } catch (const Error& error) {
    return error;
  } catch (const Exhausted& error) {
    return Error(error.what(), error.next_step());
  }
}

RunningRecorder::RunningRecorder(const Channel::Parts& parts, const Kind& kind)
    : kind_(kind.profile), samples_left_(kind.max_samples), channel_(parts, kind) {
  guarded([&] {
    if (kind.needs_runtime && !parts.target.has_runtime()) Runtime::refuse(parts.target.process());
    recorder_ = kind.make_recorder(channel_);
  });
}

void RunningRecorder::guarded(const std::function<void()>& action) {
  auto error = error_of(action);
  if (!error || std::exchange(has_failed_, true)) return;
  failure_ = std::move(error);
  stop();
}

std::optional<Error> RunningRecorder::take_failure() {
  return std::exchange(failure_, std::nullopt);
}

void RunningRecorder::start() {
  if (has_failed_) return;
  guarded([this] {
    channel_.open(true);
    recorder_->start();
    channel_.start_ns_ = start_ns_ = monotonic_ns();
    start_unix_ns_ = clock_ns(CLOCK_REALTIME);
    own_count_ = recorder_->own_count().value_or(OwnCount());
    first_own_count_ = own_count_.value;
  });
}

void RunningRecorder::deliver(const SampleRecord& header, Sample sample) {
  wake_soon();
  samples_left_ -= samples_left_ > 0;
  if (has_interval()) guarded([&] { channel_.deliver(header, sample); });
}

uint64_t RunningRecorder::tend(uint64_t now_ns) {
  // One that is nearly due shares this wake-up.
  const uint64_t usual_patience_ns = channel_.machinery().idle_period(drain_period_ns);
  const uint64_t early_ns = usual_patience_ns / 2;
  if (is_running() && samples_left_ == 0) stop();
  if (is_running() && (now_ns >= due_ns_ || now_ns + early_ns >= latest_ns_)) {
    guarded([&] { due_ns_ = recorder_->on_wake_up(now_ns); });
    latest_ns_ = now_ns + std::max(usual_patience_ns, recorder_->patience_ns());
  }
  return is_running() ? std::min(due_ns_, latest_ns_) : Recorder::never;
}

void RunningRecorder::watch() {
  if (!is_running()) return;
  guarded([this] {
    channel_.restore_probes();
    if (channel_.machinery().is_continuous) return;
    // Once the target has exited, it cannot be asked.
    if (!has_had_result_ && !recorder_->has_result(channel_.samples())) update_own_count();
  });
}

void RunningRecorder::update_own_count() {
  if (const auto count = recorder_->own_count(); count && count->value > own_count_.value)
    own_count_ = *count;
}

void RunningRecorder::stop() {
  if (is_running()) {
    stop_ns_ = monotonic_ns();
    guarded([this] {
      update_own_count();
      recorder_->stop();
    });
    stop_ns_ = monotonic_ns();
  }
  if (has_failed_ || !recorder_->has_epilogue()) channel_.open(false);
}

void RunningRecorder::run_epilogue() {
  if (has_interval() && !has_failed_) guarded([this] { recorder_->run_epilogue(); });
  channel_.open(false);
}

void RunningRecorder::prepare_interval() {
  if (is_running()) guarded([this] { recorder_->prepare_interval(); });
}

void RunningRecorder::complete_interval(ProfileInfo info, std::vector<Recorded>& all) {
  guarded([this] { recorder_->complete_interval(); });
  const uint64_t end_ns = stop_ns_ ? stop_ns_ : monotonic_ns();
  info.kind = kind_;
  // The wall clock may have been set, or the machine suspended.
  if (const uint64_t by_clock_ns = start_ns_ + unix_minus_monotonic_ns();
      std::max(by_clock_ns, start_unix_ns_) - std::min(by_clock_ns, start_unix_ns_) > ns_per_second)
    start_unix_ns_ = by_clock_ns;
  info.duration_ns = end_ns - std::exchange(start_ns_, end_ns);
  info.start_unix_ns = std::exchange(start_unix_ns_, start_unix_ns_ + info.duration_ns);
  channel_.describe_interval(info);

  Recorded recorded{.has_result = recorder_->has_result(channel_.samples()), .channel = channel()};
  recorded.profile.info = std::move(info);
  recorded.profile.samples() = std::exchange(channel_.samples(), {});
  if (channel_.logical()) measure_reach(channel_.table(), recorded.profile.samples(), recorded.profile.info);
  earlier_total_ += recorded.profile.total();
  earlier_cost_ns_ += recorded.profile.info.cost_ns;
  has_had_result_ |= recorded.has_result;
  has_given_last_ = stop_ns_ != 0;
  wake_soon();
  if (auto second = recorder_->take_second_profile()) {
    Profile& profile =
        all.emplace_back(Recorded{.has_result = recorded.has_result, .channel = channel()}).profile;
    profile.info = recorded.profile.info;
    profile.info.is_total_counted = false;
    recorded.profile.info.figures.erase(followed_figure);
    std::tie(profile.info.kind, profile.samples()) = *std::move(second);
    if (channel_.logical()) measure_reach(channel_.table(), profile.samples(), profile.info);
  }
  all.push_back(std::move(recorded));
}

void RunningRecorder::copy_ids(KeyCopier& copy) {
  if (is_running()) recorder_->copy_ids(copy);
}

Quality RunningRecorder::progress() const {
  return {.samples = channel_.quality_.samples, .lost_samples = channel_.lost_samples()};
}

Amount RunningRecorder::total() const {
  Amount sum = earlier_total_;
  return has_interval() ? sum += recorder_->total_so_far(channel_.samples_) : sum;
}

std::optional<Error> RunningRecorder::why_empty() const {
  if (has_had_result_ || has_failed_) return std::nullopt;
  const uint64_t growth = own_count_.value - first_own_count_;
  if (growth <= own_count_.slack || recorder_->has_seen_samples()) return recorder_->why_empty();
  const pid_t pid = channel_.target().process().pid();
  return Error(fmt::format("by its own count process {} had {} {} while it was recorded, but {}", pid, growth,
                           own_count_.unit,
                           channel_.lost_samples() > 0 ? "the samples were lost" : "clrprobe saw none"),
               fmt::format("report it with the output of `clrprobe doctor -p {}`", pid));
}

}  // namespace clrprobe
