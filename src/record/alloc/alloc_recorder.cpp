#include "record/alloc/alloc_recorder.h"

#include <fmt/format.h>
#include <random>

#include "base/clock.h"
#include "kernel/kernel_support.h"
#include "kernel/trap_cost.h"
#include "profile/markers.h"
#include "record/alloc/object_run.h"

namespace clrprobe {
namespace {

// Closing a perf event waits for a grace period before it takes the breakpoint out: 35 to 150 ms were
// measured.
constexpr double perf_event_removal_ns = 100e6;

}  // namespace

AllocRecorder::AllocRecorder(Channel& channel, const AllocOptions& options)
    : channel_(channel),
      control_(channel.slot().state().alloc),
      routes_(channel.target().runtime(), options.route),
      view_(options.view),
      estimator_(channel.table(), {routes_.context.has_value(), routes_.counts_large},
                 std::random_device()()),
      ticks_(
          probes_at(routes_.heap.module(), routes_.ticks, "on_tick",
                    [this](const Sample& sample, const AllocHit& hit) { on_allocation(sample, hit, true); })),
      refills_(probes_at(
          routes_.heap.module(), routes_.refills, "on_refill",
          [this](const Sample& sample, const AllocHit& hit) { on_allocation(sample, hit, false); })),
      thread_ends_(probes_at(channel.target().runtime().module(), routes_.thread_ends, "on_thread_end",
                             [this](const Sample& sample, const AllocHit& hit) {
                               estimator_.end_thread(sample.tid, channel_.thread_of(sample),
                                                     {hit.total, hit.large_total},
                                                     read_object_run(sample, channel_.types()));
                             })) {
  channel_.set_route(routes_.description());
  const Runtime& runtime = channel.target().runtime();
  if (runtime.version().major >= 5) control_.large_flags = LARGE_HEAP_FLAG | PINNED_HEAP_FLAG;
  if (!routes_.counts_large)
    control_.large_source = routes_.ticks.empty() ? LARGE_BY_REFILLS : LARGE_BY_TICKS;
  control_.processor_mask = runtime.uses_server_gc() ? UINT64_MAX : 0;
  ticks_lack_sizes_ = runtime.version().major < 6;
  if (ticks_lack_sizes_ && routes_.refills.empty())
    channel_.add_caveat(
        "this runtime's tick does not give the size of arrays and strings, so they have no object counts; "
        "the default settings count them");
  if (routes_.refills.empty()) estimator_.level_ticks();
  if (routes_.context) counts_.emplace(channel, *routes_.context, estimator_);
  if (!routes_.has_types) {
    channel_.add_caveat(fmt::format(
        "in this build clrprobe cannot find the types; report it with the output of `clrprobe doctor -p {}`",
        runtime.process().pid()));
  }
  if (routes_.thread_ends.empty()) {
    channel_.add_caveat(
        fmt::format("in this build clrprobe cannot {}; report it with the output of `clrprobe doctor -p {}`",
                    routes_.context ? "see threads end, so each that did may lack its last 100 KB"
                                    : "read the threads' own counts, so the total is an estimate",
                    runtime.process().pid()));
  }
  if (routes_.refills.empty() && options.route != RouteChoice::Both)
    channel_.add_caveat(
        "the tick alone can lock on to a program with a cycle; the default settings check it");
  if (options.follows_objects && !routes_.refills.empty()) {
    for (const auto& [address, result] : routes_.heap.alloc_exits())
      refill_end_sites_.push_back({address, {Fetch::from(result)}});
    refill_ends_ = &probes_at(routes_.heap.module(), refill_end_sites_, "on_refilled",
                              [](const Sample&, const AllocHit&) {});
  }
  if (!options.takes_every_hit) keep_within(options);
}

Uprobes& AllocRecorder::probes_at(const ElfModule& module, const std::vector<FetchSite>& sites,
                                  const std::string& program,
                                  const std::function<void(const Sample&, const AllocHit&)>& on_hit) {
  const auto on_sample = [on_hit](const Sample& sample) {
    const Bytes values(reinterpret_cast<const uint8_t*>(sample.values.data()), sample.values.size_bytes());
    if (const auto hit = load<AllocHit>(values, 0)) on_hit(sample, *hit);
  };
  return channel_.uprobes(module, sites, program, on_sample);
}

void AllocRecorder::keep_within(const AllocOptions& options) {
  const TrapCost& trap =
      channel_.machinery().once<TrapCost>(channel_.bpf().program("on_thread_end"), channel_.bpf().closer());
  const auto hit_ns = [&](const std::vector<FetchSite>& sites) {
    return cost_of_hit(sites.empty() ? 0 : trap.nanoseconds_at(routes_.heap.module(), sites.front().address));
  };
  if (options.budget || routes_.ticks.empty()) estimator_.expect_gaps();
  if (channel_.machinery().is_continuous) estimator_.save_memory();
  // Followed objects take little from audits on any kernel.
  are_audits_rare_ =
      !has_multi_uprobes() && !routes_.ticks.empty() && !routes_.refills.empty() && !options.follows_objects;
  pace_.emplace(
      PaceTerms{.budget = options.budget,
                .duration_seconds = options.duration_seconds,
                .has_ticks = !routes_.ticks.empty(),
                .has_refills = !routes_.refills.empty(),
                .is_tick_unrecognised = routes_.ticks.empty() && options.route == RouteChoice::Both,
                .is_for_small_rows = options.follows_objects,
                .is_continuous = channel_.machinery().is_continuous,
                .tick_ns = hit_ns(routes_.ticks),
                .refill_ns = hit_ns(routes_.refills) + (refill_ends_ ? hit_ns(refill_end_sites_) : 0),
                .removal_ns = has_multi_uprobes() ? 0 : perf_event_removal_ns},
      control_, std::random_device()());
  fuse_.emplace(channel_.machinery().once<FuseBox>(channel_.bpf()), [this] {
    const uint64_t limit = control_.fuse_at_refills;
    if (limit != 0 && control_.refills >= limit) put_refills(false);
  });
}

void AllocRecorder::put_refills(bool are_in) {
  const std::lock_guard lock(refills_mutex_);
  if (refill_ends_ && are_in) refill_ends_->attach();
  are_in ? refills_.attach() : refills_.detach();
  if (refill_ends_ && !are_in) refill_ends_->detach();
}

// Counts are read last, so that no byte is counted that the probes could not see.
void AllocRecorder::start() {
  thread_ends_.attach();
  ticks_.attach();
  target_cpu_ns_ = channel_.target().process().processor_time_ns();
  put_refills(!pace_ || pace_->review({monotonic_ns(), target_cpu_ns_}).refills_in);
  if (counts_) early_bytes_ = counts_->start();
}

void AllocRecorder::stop() {
  is_stopped_ = true;
  if (counts_) counts_->read();
  // No later hit will tell what the last gap has hidden.
  if (!counts_ && pace_) estimator_.add_unseen(0, pace_->open_gap_bytes(monotonic_ns()));
  put_refills(false);
  ticks_.detach();
  thread_ends_.detach();
}

uint64_t AllocRecorder::on_wake_up(uint64_t now_ns) {
  if (counts_) counts_->on_wake_up(now_ns);
  if (!pace_) return never;
  if (now_ns >= next_cpu_reading_ns_) {
    target_cpu_ns_ = std::max(target_cpu_ns_, channel_.target().process().processor_time_ns());
    next_cpu_reading_ns_ = now_ns + channel_.machinery().idle_period(watch_period_ns);
  }
  const bool is_removing =
      ticks_.is_leaving() || refills_.is_leaving() || (refill_ends_ && refill_ends_->is_leaving());
  const PaceOrders orders = pace_->review({monotonic_ns(), target_cpu_ns_, samples_,
                                           estimator_.ended_threads(), estimator_.variety(), is_removing});
  if (orders.audit_weight > 0) estimator_.begin_audit_window(orders.audit_weight);
  estimator_.set_gap(orders.most_gap_bytes);
  // Without the threads' counts, ticks cannot tell what a gap has hidden.
  if (!counts_ && routes_.refills.empty()) estimator_.add_unseen(0, orders.ended_gap_bytes);
  has_relied_on_ticks_ |= !orders.refills_in;
  // The costlier probe is the first to go.
  put_refills(orders.refills_in);
  orders.ticks_in ? ticks_.attach() : ticks_.detach();
  return orders.next_ns;
}

Heap AllocRecorder::heap_of(const AllocHit& hit, bool is_tick) const {
  if (is_tick) return hit.heap == 0 ? Heap::Normal : hit.heap % 2 == 0 ? Heap::Pinned : Heap::Large;
  if (control_.large_flags == 0) return hit.size >= LARGE_OBJECT_BYTES ? Heap::Large : Heap::Normal;
  return hit.heap & PINNED_HEAP_FLAG ? Heap::Pinned : hit.heap & LARGE_HEAP_FLAG ? Heap::Large : Heap::Normal;
}

void AllocRecorder::on_allocation(const Sample& sample, const AllocHit& hit, bool is_tick) {
  CachedType type = channel_.types().at(hit.type, sample);
  uint64_t size = hit.size == 0 && type.component_size == 0 ? type.base_size : hit.size;
  // The handle stays in the thread until the next allocation sets it, so check that it is this object's.
  const bool fits = type.component_size == 0 ? size == type.base_size : size >= type.base_size;
  if (type.known && !fits && !is_tick) type = channel_.types().unknown();
  StackId stack = channel_.stack_of(sample, view_);
  if (LogicalStacks* logical = channel_.logical())
    stack = logical->with_line_of_array(sample, stack, type.frame);
  stack = channel_.types().push(stack, type);
  // Before .NET 6 a tick does not tell an array's size, and the last refill at that stack stands in.
  if (ticks_lack_sizes_) size = size > 0 ? last_sizes_[stack] = size : last_sizes_[stack];
  const auto run = routes_.has_types ? read_object_run(sample, channel_.types()) : std::vector<RunObjects>();
  const SampleKey key{stack, channel_.thread_of(sample), heap_of(hit, is_tick)};
  estimator_.add({sample.tid, is_tick, hit, key, type.frame, static_cast<double>(size), run});
  if (hit.weight > 0) on_weighted_sample(sample, hit, key);
  samples_ += 1;
}

// A stack that is new wakes the reader by itself, but a type that can be unloaded does not.
uint64_t AllocRecorder::patience_ns() const {
  return channel_.types().has_met_transient() ? Recorder::patience_ns() : watch_period_ns;
}

void AllocRecorder::complete_interval() {
  if (counts_ && !is_stopped_) counts_->read();
  if (counts_) counted_bytes_ = counts_->bytes_so_far();
  control_.interval = control_.interval + 1;
  const uint64_t unsent = control_.unsent_bytes;
  estimator_.add_unseen(0, static_cast<double>(unsent - std::exchange(unsent_bytes_, unsent)));
  channel_.samples() = estimator_.complete();
  channel_.set_total_counted(!routes_.thread_ends.empty());
  add_notes();
}

void AllocRecorder::add_notes() {
  constexpr double notable_part = 0.02;

  const StackTable& table = channel_.table();
  double total = 0;
  double unseen = 0;
  for (const auto& [key, amount] : channel_.samples()) {
    total += amount.value;
    const StackId caller = table.caller(key.stack);
    if (caller != empty_stack && table.frame(table.leaf(caller)).name == unseen_marker)
      unseen += amount.value;
  }
  const auto is_notable = [total](double bytes) {
    return bytes > notable_part * total && bytes > chance_hole_bytes;
  };
  const double early = std::exchange(early_bytes_, 0);
  if (is_notable(early)) {
    channel_.note(fmt::format(
        "process {} allocated {:.0f}% of its bytes before it was attached; they are under [unseen]",
        channel_.target().process().pid(), 100 * early / total));
  }
  if (is_notable(unseen - early)) {
    channel_.note(
        fmt::format("no sample has a stack for {:.0f}% of the bytes, which are under [unseen]; record for "
                    "longer, or raise --max-overhead",
                    100 * (unseen - early) / total));
  }
  if (std::exchange(has_relied_on_ticks_, false) && are_audits_rare_) {
    channel_.note(
        "this kernel is slow to remove probes, so the estimate was seldom checked, and a share can be ten "
        "points off; Linux 6.10 or later does better");
  }
  if (!pace_) return;
  const double spent_ns = pace_->spent_ns() - std::exchange(spent_ns_, pace_->spent_ns());
  channel_.set_cost(static_cast<uint64_t>(spent_ns));
  if (pace_->take_overdraft())
    channel_.note(
        "clrprobe was held up with a costly probe in, so the target lost more than the budget; give clrprobe "
        "more processor time, or use --route tick");
}

void AllocRecorder::copy_ids(KeyCopier& copy) {
  estimator_.copy_ids(copy);
  last_sizes_.clear();
}

Amount AllocRecorder::total_so_far(const Samples& /*samples*/) const {
  return {counts_ ? static_cast<double>(counts_->bytes_so_far() - counted_bytes_) : 0};
}

// The counts alone make rows too, and they prove nothing about the probes.
bool AllocRecorder::has_result(const Samples& samples) const {
  return samples_ > 0 && !samples.empty();
}

std::optional<OwnCount> AllocRecorder::own_count() {
  if (!counts_) return std::nullopt;
  if (samples_ == 0) counts_->read();
  // Each heap counts its own way to a tick.
  return OwnCount{counts_->bytes_so_far(), uint64_t{routes_.refills.empty() ? 32U : 1U} << 20,
                  "bytes allocated"};
}

Error AllocRecorder::why_empty() const {
  return Error(
      fmt::format("nothing was recorded: process {} allocated nothing, or less than {}, while it was traced",
                  channel_.target().process().pid(), routes_.refills.empty() ? "100 KB" : "8 KB per thread"),
      "put it under load, or record for longer", ExitStatus::NothingRecorded);
}

Kind alloc_kind(const AllocOptions& options) {
  Kind kind{.channel = CHANNEL_ALLOC,
            .profile = ProfileKind::Alloc,
            .programs = {"on_thread_end"},
            .plans_per_target = 64,  // .NET 11 has some forty copies of the tick.
            .make_recorder = recorder_maker<AllocRecorder>(options)};
  // Until the reader has learnt a stack, each of its samples brings pages, and would make strides grow.
  if (options.takes_every_hit) kind.ring_bytes = ring_bytes_for_bursts;
  if (options.route != RouteChoice::Heap) kind.programs.emplace_back("on_tick");
  if (options.route != RouteChoice::Tick) kind.programs.emplace_back("on_refill");
  return kind;
}

std::string check_alloc(const Runtime& runtime) {
  return AllocRoutes(runtime, RouteChoice::Both).description();
}

}  // namespace clrprobe
