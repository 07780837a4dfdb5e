#include "record/overview/vitals_recorder.h"

#include <sched.h>
#include <numeric>

#include "base/text.h"
#include "process/cgroup.h"
#include "record/engine/running_recorder.h"
#include "runtime/gc/gc_state.h"

namespace clrprobe {
namespace {

constexpr uint64_t vitals_period_ns = 250 * ns_per_ms;

double allowed_processors(pid_t pid) {
  cpu_set_t set{};
  return sched_getaffinity(pid, sizeof set, &set) == 0 ? CPU_COUNT(&set)
                                                       : static_cast<double>(sysconf(_SC_NPROCESSORS_ONLN));
}

class VitalsRecorder : public Recorder {
 public:
  VitalsRecorder(Channel& channel, Overview* overview)
      : process_(channel.target().process()), overview_(*overview) {
    const Runtime& runtime = channel.target().runtime();
    error_of([&] { gc_.emplace(process_, find_gc_addresses(runtime)); });
  }

  void start() override {
    read();
    overview_.first = overview_.last;
  }
  void stop() override { read(); }
  // A process that has exited cannot be asked.
  uint64_t on_wake_up(uint64_t now_ns) override {
    if (now_ns >= overview_.last.time_ns + vitals_period_ns) read();
    return never;
  }
  uint64_t patience_ns() const override { return vitals_period_ns; }
  bool has_result(const Samples& /*samples*/) const override { return true; }
  Error why_empty() const override { return Error("the process could not be read"); }

 private:
  void read_heap(Vitals& now) const {
    constexpr int attempts = 5;
    for (int attempt = 0; gc_ && attempt < attempts; ++attempt) {
      const auto sizes = gc_->generation_sizes();
      if (!sizes) continue;
      now.heap_bytes = std::reduce(sizes->begin(), sizes->end());
      now.old_heap_bytes = now.heap_bytes - sizes->front();
      return;
    }
  }

  void read() {
    Vitals now = overview_.last;
    now.time_ns = monotonic_ns();
    now.cpu_ns = process_.processor_time_ns();
    now.cores = allowed_processors(process_.pid());
    now.resident_bytes = 1024 * number_named(process_.read_proc_file("status"), "VmRSS:");
    const std::string groups = process_.read_proc_file("cgroup");
    if (const auto cpu = cpu_limit_of(groups)) {
      now.has_cpu_quota = cpu->cores <= now.cores;
      now.cores = std::min(now.cores, cpu->cores);
      now.periods = cpu->periods;
      now.throttled_periods = cpu->throttled_periods;
    }
    if (const auto memory = memory_limit_of(groups)) {
      now.memory_limit_bytes = memory->limit;
      now.group_bytes = memory->needed;
    }
    read_heap(now);
    if (process_.memory_is_gone()) return;
    // The first reading may have met a collection.
    if (overview_.first.heap_bytes == 0) {
      overview_.first.heap_bytes = now.heap_bytes;
      overview_.first.old_heap_bytes = now.old_heap_bytes;
    }
    overview_.last = now;
  }

  const Process& process_;
  Overview& overview_;
  std::optional<GcState> gc_;
};

}  // namespace

Kind vitals_kind(Overview& overview) {
  return {.channel = CHANNEL_VITALS,
          .ring_bytes = 1 << 16,
          .make_recorder = recorder_maker<VitalsRecorder>(&overview)};
}

}  // namespace clrprobe
