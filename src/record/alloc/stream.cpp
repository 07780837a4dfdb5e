#include "record/alloc/stream.h"

#include "base/clock.h"

namespace clrprobe {
namespace {

// What a hit does in BPF and to the target's caches, beyond the bare trap that can be measured.
constexpr double hit_cost_factor = 1.2;
constexpr double hit_work_ns = 200;

uint64_t aligned_size(uint64_t size) {
  return (size + 7) / 8 * 8;
}

}  // namespace

AllocStream::AllocStream(Channel& channel, const AllocRoutes& routes, Kind kind, StackView view)
    : channel_(channel),
      routes_(routes),
      kind_(kind),
      view_(view),
      control_(kind == Kind::Refills ? channel.slot().state().refills : channel.slot().state().ticks),
      probes_(probes_at(kind == Kind::Refills ? routes.refills : routes.ticks, program(kind), true)) {
  if (channel.target().runtime().version().major >= 5)
    control_.large_flags = large_heap_flag | pinned_heap_flag;
  if (kind == Kind::Ticks) control_.large_has_probe = !routes.refills.empty();
}

Uprobes& AllocStream::probes_at(const std::vector<AllocSite>& sites, const std::string& program,
                                bool in_window) {
  std::vector<ProbeSite> probe_sites;
  for (const AllocSite& site : sites) {
    const auto handler = [this, in_window](const Sample& sample) { on_sample(sample, in_window); };
    probe_sites.push_back({site.address, channel_.define({.fetches = site.fetches, .on_sample = handler})});
  }
  return channel_.uprobes(routes_.heap.module(), probe_sites, program);
}

void AllocStream::keep_within(BudgetTerms terms, AllocationTotals& totals, const TrapCost& trap) {
  const auto hit_ns = [&](const std::vector<AllocSite>& sites) {
    const double trap_ns =
        sites.empty() ? 0 : trap.nanoseconds_at(routes_.heap.module(), sites.front().address);
    return trap_ns * hit_cost_factor + hit_work_ns;
  };
  if (kind_ == Kind::Refills && !routes_.large_objects.empty()) {
    large_object_probe_.emplace(probes_at(routes_.large_objects, "on_large_object", false), control_);
  }
  scheduler_.emplace(BlockScheduler::Parts{control_, estimator_, probes_,
                                           large_object_probe_ ? &*large_object_probe_ : nullptr, totals,
                                           hit_ns(kind_ == Kind::Refills ? routes_.refills : routes_.ticks),
                                           hit_ns(routes_.large_objects)},
                     terms);
}

void AllocStream::start() {
  if (scheduler_) scheduler_->start(monotonic_ns());
  probes_.attach();
  control_.is_open = 1;
}

uint64_t AllocStream::on_wake_up(uint64_t now_ns) {
  return scheduler_ ? scheduler_->on_wake_up(now_ns) : Recorder::never;
}

void AllocStream::stop() {
  if (scheduler_) scheduler_->stop();
  probes_.detach();
  if (large_object_probe_) large_object_probe_->stop();
}

Estimate AllocStream::complete(double worth) {
  if (scheduler_) {
    scheduler_->cut_block(monotonic_ns());
  } else {
    const AllocatedBytes before = std::exchange(reported_, {control_.small_bytes, control_.large_bytes});
    estimator_.end_watched_block({reported_.small - before.small, reported_.large - before.large});
  }
  return estimator_.complete(channel_.table(), worth);
}

Heap AllocStream::heap_of(const Sample& sample) const {
  const auto heap = static_cast<uint32_t>(sample.values[ALLOC_HEAP]);
  if (kind_ == Kind::Ticks) return heap == 0 ? Heap::Normal : heap % 2 == 0 ? Heap::Pinned : Heap::Large;
  if (control_.large_flags == 0)
    return aligned_size(sample.values[ALLOC_SIZE]) >= LARGE_OBJECT_BYTES ? Heap::Large : Heap::Normal;
  return heap & pinned_heap_flag ? Heap::Pinned : heap & large_heap_flag ? Heap::Large : Heap::Normal;
}

void AllocStream::on_sample(const Sample& sample, bool in_window) {
  if (sample.values.size() != ALLOC_VALUE_COUNT) return;
  if (sample.values[ALLOC_RUN_BYTES] > 0) take_census(sample);
  if (sample.values[ALLOC_WEIGHT] == 0) return;

  CachedType type = channel_.types().at(sample.values[ALLOC_TYPE], sample);
  uint64_t size = aligned_size(sample.values[ALLOC_SIZE]);
  if (size == 0 && type.component_size == 0) size = type.base_size;
  // The handle stays in the thread until the next allocation sets it, so check that it is this object's.
  const bool fits = size == 0 || (type.component_size == 0 ? size == type.base_size : size >= type.base_size);
  if (type.known && !fits && kind_ == Kind::Refills) type = channel_.types().unknown();

  const StackId stack = channel_.types().push(channel_.stack_of(sample, view_), type);
  const SampledObject object{{stack, channel_.thread_of(sample), heap_of(sample)},
                             type.frame,
                             static_cast<double>(size),
                             static_cast<double>(sample.values[ALLOC_WEIGHT]),
                             sample.values[ALLOC_IS_PAIRED] != 0};
  if (size == 0 && routes_.refills.empty()) {
    channel_.note(
        "this runtime's tick does not give the size of arrays and strings, so they have no object counts");
  }
  if (scheduler_) scheduler_->count_sample();
  if (in_window) {
    estimator_.add_in_window(object);
  } else {
    estimator_.add_exact(object);
  }
}

// The run is the objects since the thread's last refill; with the one that caused this refill, it is all
// that the thread allocated in between.
void AllocStream::take_census(const Sample& sample) {
  StratumTotals run;
  const auto count = [&run](const CachedType& type, uint64_t size) {
    if (size >= ALLOCATION_QUANTUM) return;
    StratumBytes& found = run[Stratum::of(type.frame, size)];
    found.bytes += static_cast<double>(size);
    found.objects += 1;
  };
  const uint64_t run_bytes = sample.values[ALLOC_RUN_BYTES] - 1;
  uint64_t handle = 0;
  CachedType type;
  for (uint64_t offset = 0; offset < run_bytes;) {
    const uint64_t method_table = load<uint64_t>(sample.data, offset).value_or(0);
    if (method_table != std::exchange(handle, method_table)) type = channel_.types().at(handle, sample);
    const uint64_t length = load<uint32_t>(sample.data, offset + 8).value_or(0);
    const uint64_t size = aligned_size(type.base_size + length * type.component_size);
    offset += size;
    if (!type.known || size == 0 || offset > run_bytes) return;
    count(type, size);
  }
  count(channel_.types().at(sample.values[ALLOC_TYPE], sample), aligned_size(sample.values[ALLOC_SIZE]));
  estimator_.add_census_run(run, static_cast<double>(sample.values[ALLOC_RUN_WEIGHT]));
}

}  // namespace clrprobe
