#include "record/alloc/alloc_recorder.h"

#include <fmt/core.h>

#include <cmath>

#include "sampling/blend.h"

namespace clrprobe {
namespace {

// With both routes, the part of the budget that goes to the ticks.
constexpr double part_for_ticks = 0.5;

}  // namespace

AllocRecorder::AllocRecorder(Channel& channel, const AllocOptions& options)
    : channel_(channel),
      routes_(channel.target().runtime(), options.route),
      totals_(AllocationCounter::find(channel.target().runtime(), routes_.heap), channel.slot().state().ticks,
              channel.slot().state().refills, !routes_.ticks.empty()) {
  channel_.set_route(routes_.description());
  if (!routes_.ticks.empty())
    streams_.push_back(&ticks_.emplace(channel_, routes_, AllocStream::Kind::Ticks, options.view));
  if (!routes_.refills.empty())
    streams_.push_back(&refills_.emplace(channel_, routes_, AllocStream::Kind::Refills, options.view));
  if (!refills_) {
    channel_.add_caveat(
        "the tick alone can lock on to a periodic program, and its intervals do not allow for that");
  }
  if (options.budget) share_budget(*options.budget, options.duration_seconds);
}

void AllocRecorder::share_budget(double budget, std::optional<double> duration_seconds) {
  const auto first_kind = ticks_ ? AllocStream::Kind::Ticks : AllocStream::Kind::Refills;
  const TrapCost& trap = channel_.machinery().once<TrapCost>(
      channel_.bpf().program(AllocStream::program(first_kind)), channel_.bpf().closer());

  const double tick_part = !ticks_ ? 0 : refills_ ? part_for_ticks : 1;
  const bool keeps_no_total = ticks_ && channel_.target().runtime().version().major < 3;
  if (keeps_no_total)
    channel_.add_caveat(
        "this runtime keeps no total of allocated bytes, so one probe stays in whatever --max-overhead says");
  if (ticks_) ticks_->keep_within({budget * tick_part, duration_seconds, keeps_no_total}, totals_, trap);
  if (refills_) refills_->keep_within({budget * (1 - tick_part), duration_seconds}, totals_, trap);
}

void AllocRecorder::start() {
  for (AllocStream* stream : streams_) stream->start();
  totals_.calibrate_ticks();
}

void AllocRecorder::stop() {
  totals_.calibrate_ticks();
  for (AllocStream* stream : streams_) stream->stop();
}

uint64_t AllocRecorder::on_wake_up(uint64_t now_ns) {
  totals_.calibrate_ticks();
  uint64_t next_ns = never;
  for (AllocStream* stream : streams_) next_ns = std::min(next_ns, stream->on_wake_up(now_ns));
  // The counter costs a system call, and its windows are long enough to do without this.
  if (!totals_.has_counter()) totals_.calibrate_ticks();
  return next_ns;
}

void AllocRecorder::complete_interval() {
  const auto complete_ticks = [this] { return ticks_->complete(totals_.worth_of_tick_byte()); };
  Estimate estimate = refills_ ? refills_->complete(1) : complete_ticks();
  if (estimate.by_census)
    channel_.note("the program allocates in a short cycle, so small types were counted on the heap");
  const double guessed = totals_.extrapolated_part();
  if (guessed > 0) {
    channel_.note(
        "this runtime has no total of allocated bytes that clrprobe can read, so what was allocated while "
        "the probes were away is a guess from the rate; --max-overhead off counts it all");
  }
  has_sampled_ |= channel_.quality().samples > 0;
  channel_.samples() = refills_ && ticks_
                           ? blend_routes(channel_.table(), std::move(estimate), complete_ticks())
                           : std::move(estimate.rows);
  // The rates of two moments of one program commonly differ by this much.
  constexpr double rate_deviation = 0.2;
  for (auto& [key, amount] : channel_.samples())
    amount.variance += std::pow(rate_deviation * guessed * amount.value, 2);
}

// The counter alone makes rows too, and they prove nothing about the probes.
bool AllocRecorder::has_result(const Samples& samples) const {
  return has_sampled_ && !samples.empty();
}

std::optional<OwnCount> AllocRecorder::own_count() {
  if (!totals_.has_counter()) return std::nullopt;
  const AllocatedBytes total = totals_.read();
  // Each heap counts its own way to a tick.
  return OwnCount{total.small + total.large, uint64_t{refills_ ? 1U : 32U} << 20, "bytes allocated"};
}

Error AllocRecorder::why_empty() const {
  return Error(
      fmt::format("nothing was recorded: process {} allocated nothing, or less than {}, while it was traced",
                  channel_.target().process().pid(), refills_ ? "8 KB per thread" : "100 KB"),
      "put it under load, or record for longer", ExitStatus::NothingRecorded);
}

Kind alloc_kind(const AllocOptions& options) {
  Kind kind{.channel = CHANNEL_ALLOC,
            .profile = ProfileKind::Alloc,
            .ring_bytes = size_t{options.budget ? 4U : 8U} << 20,
            .plans_per_target = 64,  // .NET 11 has some forty copies of the tick.

            .make_recorder = recorder_maker<AllocRecorder>(options)};
  if (options.route != RouteChoice::Heap)
    kind.programs.push_back(AllocStream::program(AllocStream::Kind::Ticks));
  if (options.route != RouteChoice::Tick)
    kind.programs.push_back(AllocStream::program(AllocStream::Kind::Refills));
  if (options.route != RouteChoice::Tick && options.budget) kind.programs.emplace_back("on_large_object");
  return kind;
}

std::string check_alloc(const Runtime& runtime) {
  return AllocRoutes(runtime, RouteChoice::Both).description();
}

}  // namespace clrprobe
