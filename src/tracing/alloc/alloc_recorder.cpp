#include "tracing/alloc/alloc_recorder.h"

#include <fmt/core.h>

#include "base/clock.h"
#include "tracing/skeleton.h"

namespace clrprobe {
namespace {

// What a hit does in BPF and to the target's caches, beyond the bare trap that can be measured.
constexpr double hit_cost_factor = 1.3;
constexpr double hit_work_ns = 100;

// Refills are twelve times as frequent as ticks, which suits sampling and not taking every one.
std::vector<RouteKind> route_preferences(const AllocOptions& options) {
  if (options.route) return {*options.route};
  if (options.budget) return {RouteKind::Heap, RouteKind::Tick};
  return {RouteKind::Tick, RouteKind::Heap};
}

std::string program_of(const AllocRoute& route) {
  return route.kind() == RouteKind::Heap ? "on_refill" : "on_tick";
}

BpfOptions bpf_options_for(const AllocRoute& route, const AllocOptions& options) {
  BpfOptions bpf{.programs = {program_of(route)}, .ring_bytes = size_t{options.budget ? 4U : 16U} << 20};
  if (route.large_object_site() && options.budget) bpf.programs.emplace_back("on_large_object");
  return bpf;
}

uint64_t aligned_size(uint64_t size) {
  return (size + 7) / 8 * 8;
}

}  // namespace

AllocRecorder::AllocRecorder(Target& target, const AllocOptions& options)
    : options_(options),
      route_(target.runtime(), route_preferences(options)),
      session_(target, ProfileKind::Alloc, bpf_options_for(route_, options)),
      control_(session_.bpf().skeleton().bss->alloc_control),
      probes_(probes_at(route_.sites(), program_of(route_), true)) {
  session_.profile().info.route = route_.description();
  if (target.runtime().version().major >= 5) control_.large_flags = large_heap_flag | pinned_heap_flag;
  if (!options.budget) return;

  if (const auto& site = route_.large_object_site())
    large_object_probe_.emplace(probes_at({&*site, 1}, "on_large_object", false));
  trap_cost_.emplace(session_.bpf().program(program_of(route_)));
  scheduler_.emplace(BlockScheduler::Parts{control_, estimator_, probes_,
                                           large_object_probe_ ? &*large_object_probe_ : nullptr,
                                           AllocationCounter::find(target.runtime(), route_.heap()),
                                           trap_cost_->nanoseconds() * hit_cost_factor + hit_work_ns},
                     *options.budget, options.duration_seconds);
}

Uprobes AllocRecorder::probes_at(std::span<const AllocSite> sites, const std::string& program,
                                 bool in_window) {
  std::vector<ProbeSite> probe_sites;
  for (const AllocSite& site : sites) {
    const auto handler = [this, in_window](const Sample& sample) { on_sample(sample, in_window); };
    probe_sites.push_back({site.address, session_.define({.fetches = site.fetches, .on_sample = handler})});
  }
  return session_.uprobes(route_.heap().module(), probe_sites, program);
}

void AllocRecorder::start() {
  if (scheduler_) scheduler_->start(monotonic_ns());
  probes_.attach();
}

void AllocRecorder::stop() {
  if (scheduler_) scheduler_->stop();
  probes_.detach();
  if (large_object_probe_) large_object_probe_->detach();
}

uint64_t AllocRecorder::on_wake_up(uint64_t now_ns) {
  return scheduler_ ? scheduler_->on_wake_up(now_ns) : never;
}

Heap AllocRecorder::heap_of(const Sample& sample) const {
  const auto heap = static_cast<uint32_t>(sample.values[ALLOC_HEAP]);
  if (route_.kind() == RouteKind::Tick)
    return heap == 0 ? Heap::Normal : heap == 4 ? Heap::Pinned : Heap::Large;
  if (control_.large_flags == 0)
    return aligned_size(sample.values[ALLOC_SIZE]) >= LARGE_OBJECT_BYTES ? Heap::Large : Heap::Normal;
  return heap & pinned_heap_flag ? Heap::Pinned : heap & large_heap_flag ? Heap::Large : Heap::Normal;
}

void AllocRecorder::on_sample(const Sample& sample, bool in_window) {
  if (sample.values.size() != ALLOC_VALUE_COUNT) return;
  if (sample.values[ALLOC_RUN_BYTES] > 0) take_census(sample);
  if (sample.values[ALLOC_WEIGHT] == 0) return;

  CachedType type = session_.types().at(sample.values[ALLOC_TYPE], sample.time_ns);
  uint64_t size = aligned_size(sample.values[ALLOC_SIZE]);
  if (size == 0 && type.component_size == 0) size = type.base_size;
  // The handle stays in the thread until the next allocation sets it, so check that it is this object's.
  const bool fits = size == 0 || (type.component_size == 0 ? size == type.base_size : size >= type.base_size);
  if (type.known && !fits && route_.kind() == RouteKind::Heap) type = session_.types().unknown();

  const StackId stack = session_.profile().push(session_.stack_of(sample, options_.view), type.frame);
  const SampledObject object{{stack, session_.thread_of(sample), heap_of(sample)},
                             type.frame,
                             static_cast<double>(size),
                             static_cast<double>(sample.values[ALLOC_WEIGHT])};
  if (size == 0)
    session_.note(
        "this runtime's tick does not give the size of arrays and strings, so they have no object counts");
  if (scheduler_) scheduler_->count_sample(object);
  if (in_window) {
    estimator_.add_in_window(object);
  } else {
    estimator_.add_exact(object);
  }
}

// The run is the objects since the thread's last refill; with the one that caused this refill, it is all
// that the thread allocated in between.
void AllocRecorder::take_census(const Sample& sample) {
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
    if (method_table != std::exchange(handle, method_table))
      type = session_.types().at(handle, sample.time_ns);
    const uint64_t length = load<uint32_t>(sample.data, offset + 8).value_or(0);
    const uint64_t size = aligned_size(type.base_size + length * type.component_size);
    offset += size;
    if (!type.known || size == 0 || offset > run_bytes) return;
    count(type, size);
  }
  count(session_.types().at(sample.values[ALLOC_TYPE], sample.time_ns),
        aligned_size(sample.values[ALLOC_SIZE]));
  estimator_.add_census_run(run, static_cast<double>(sample.values[ALLOC_RUN_WEIGHT]));
}

void AllocRecorder::complete_profile() {
  if (scheduler_) {
    scheduler_->end_block(monotonic_ns());
    if (scheduler_->had_gaps())
      session_.note(
          "to keep within --max-overhead only part of the allocation was watched; the total is the GC's own");
    if (!scheduler_->can_have_gaps() && control_.stride_bytes > 0) {
      session_.note(
          "this runtime gives no total of allocated bytes, so the probe stayed in and may have cost more "
          "than --max-overhead");
    }
  } else {
    estimator_.end_watched_block();
  }
  estimator_.complete(session_.profile());
}

Error AllocRecorder::why_empty() const {
  return Error(
      fmt::format("nothing was recorded: process {} allocated nothing, or less than {} per thread, while it "
                  "was traced",
                  session_.target().process().pid(), route_.kind() == RouteKind::Heap ? "8 KB" : "100 KB"),
      "put it under load, or record for longer", ExitStatus::NothingRecorded);
}

std::string check_alloc(const Runtime& runtime) {
  return AllocRoute(runtime, route_preferences({})).description();
}

}  // namespace clrprobe
