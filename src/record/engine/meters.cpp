#include "record/engine/meters.h"

#include "record/engine/running_recorder.h"

namespace clrprobe {

GaugeReader::GaugeReader(const Target& target) : target_(target) {
  if (!target.has_runtime()) return;
  const Runtime& runtime = target.runtime();
  error_of([&] { gc_.emplace(runtime.process(), find_gc_addresses(runtime)); });
  if (ManagedState* state = target.symbolizer().structures(); state && gc_)
    queue_.emplace(*state, RuntimeAnchors::of(runtime), *gc_);
}

const Gauges& GaugeReader::read() {
  // A large heap has thousands of regions, and a forged one may have more.
  constexpr uint64_t rest_for_each_ns_of_work = 500;
  last_.cpu_ns = std::max(last_.cpu_ns, target_.process().processor_time_ns());
  if (!gc_ || last_.cpu_ns == cpu_ns_when_read_ || monotonic_ns() < next_ns_) return last_;
  cpu_ns_when_read_ = last_.cpu_ns;

  const bool is_first = !last_.heap;
  const uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  if (const auto sizes = gc_->generation_sizes()) last_.heap = sizes;
  if (queue_ && target_.symbolizer().structures_for_listing()) {
    const auto pages = target_.symbolizer().keep_pages();
    error_of([&] {
      if (const auto length = queue_->length()) last_.pool_queue = length;
    });
  }
  if (!is_first)
    next_ns_ = monotonic_ns() + rest_for_each_ns_of_work * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns);
  return last_;
}

}  // namespace clrprobe
