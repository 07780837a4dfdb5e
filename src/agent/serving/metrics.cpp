#include "agent/serving/metrics.h"

#include <fmt/format.h>

#include "base/text.h"
#include "profile/markers.h"

namespace clrprobe {
namespace {

constexpr double seconds_per_ns = 1e-9;

// Each family's lines must stand together.
class Exposition {
 public:
  void add(const std::string& name, std::string_view help, const std::string& labels, double value) {
    std::string& family = families_[name];
    if (family.empty())
      family = fmt::format("# HELP {0} {1}\n# TYPE {0} {2}\n", name, help,
                           name.ends_with("_total") ? "counter" : "gauge");
    family += fmt::format("{}{} {:.15g}\n", name, labels.empty() ? "" : "{" + labels + "}", value);
  }

  std::string text() const {
    std::string all;
    for (const auto& [name, family] : families_) all += family;
    return all;
  }

 private:
  std::map<std::string, std::string> families_;
};

std::string label_list(const Labels& labels) {
  std::string list;
  for (const auto& [name, value] : labels) {
    if (name == container_id_label) continue;
    list += fmt::format("{}{}=\"", list.empty() ? "" : ",", name);
    for (const char letter : printable(value))
      list.append(letter == '"' || letter == '\\' ? 1 : 0, '\\') += letter;
    list += '"';
  }
  return list;
}

struct TotalMetric {
  ProfileKind kind;
  double Amount::*field;
  double factor;
  const char* name;
  const char* help;
};

constexpr std::array<TotalMetric, 6> total_metrics{{
    {ProfileKind::Alloc, &Amount::value, 1, "clrprobe_allocated_bytes_total",
     "Bytes allocated on the managed heap."},
    {ProfileKind::Gc, &Amount::count, 1, "clrprobe_gc_pauses_total", "Pauses for garbage collection."},
    {ProfileKind::Gc, &Amount::value, seconds_per_ns, "clrprobe_gc_pause_seconds_total",
     "Time paused for garbage collection."},
    {ProfileKind::Exceptions, &Amount::value, 1, "clrprobe_exceptions_total", "Exceptions thrown."},
    {ProfileKind::Locks, &Amount::count, 1, "clrprobe_lock_waits_total", "Waits for a lock."},
    {ProfileKind::Locks, &Amount::value, seconds_per_ns, "clrprobe_lock_wait_seconds_total",
     "Time that threads waited for locks."},
}};

void add_target(Exposition& out, const TargetMetrics& target) {
  constexpr std::array<const char*, std::tuple_size_v<GenerationSizes>> generations{"0", "1", "2", "large",
                                                                                    "pinned"};
  const std::string labels = label_list(target.labels);
  const Meters& meters = target.meters;
  const auto add = [&](const char* name, const char* help, uint64_t value, double factor = 1) {
    out.add(name, help, labels, static_cast<double>(value) * factor);
  };
  for (const TotalMetric& metric : total_metrics) {
    if (const auto total = meters.totals.find(metric.kind); total != meters.totals.end())
      out.add(metric.name, metric.help, labels, std::round(total->second.*metric.field) * metric.factor);
  }
  add("clrprobe_cpu_seconds_total", "Processor time of the process since it started.", meters.gauges.cpu_ns,
      seconds_per_ns);
  add("clrprobe_probe_cost_seconds_total", "Time that probes took from the process, by estimate.",
      meters.cost_ns, seconds_per_ns);
  add("clrprobe_lost_samples_total", "Samples that came faster than they could be read.",
      meters.lost_samples);
  if (meters.gauges.pool_queue)
    add("clrprobe_thread_pool_queue_length", "Work items that wait for a pool thread.",
        *meters.gauges.pool_queue);
  for (size_t i = 0; meters.gauges.heap && i < generations.size(); ++i) {
    out.add("clrprobe_heap_bytes", "Size of the managed heap, with its free space.",
            fmt::format("{},generation=\"{}\"", labels, generations[i]),
            static_cast<double>((*meters.gauges.heap)[i]));
  }
}

void add_agent(Exposition& out, const AgentMetrics& agent, size_t targets) {
  const auto add = [&](const char* name, const char* help, uint64_t value, const std::string& labels = "") {
    out.add(fmt::format("clrprobe_agent_{}", name), help, labels, static_cast<double>(value));
  };
  out.add("clrprobe_agent_cpu_seconds_total", "Processor time of the agent.", "",
          static_cast<double>(clock_ns(CLOCK_PROCESS_CPUTIME_ID)) * seconds_per_ns);
  add("resident_memory_bytes", "Resident memory of the agent.",
      1024 * number_named(Process(getpid()).read_proc_file("status"), "VmRSS:"));
  add("kernel_memory_bytes", "Memory of the agent's BPF maps and programs.", agent.kernel_bytes);
  add("processes", "Processes that are being recorded.", targets);
  add("processes_left_out", "Processes beyond --max-processes.", agent.watched.left_out);
  add("attached_processes_total", "Processes that were attached.", agent.watched.attached);
  add("failures_total", "Times that a process, or one kind of it, could not be recorded.",
      agent.watched.failures);
  add("lost_samples_total", "Samples lost in finished intervals, of all processes.", agent.lost_samples);
  for (const auto& [name, counts] : agent.outputs) {
    const std::string output = fmt::format("output=\"{}\"", name);
    add("dropped_profiles_total", "Profiles that never reached an output.", counts.dropped, output);
    add("queued_bytes", "Bytes that wait for an output.", counts.queued_bytes, output);
    if (name == "encode") continue;
    add("delivered_profiles_total", "Profiles written or pushed.", counts.done, output);
    add("delivered_bytes_total", "Bytes written or pushed.", counts.done_bytes, output);
    add("failed_attempts_total", "Writes or pushes that failed.", counts.failed_attempts, output);
  }
}

}  // namespace

void keep_counters_rising(Meters& meters, const Meters& earlier) {
  for (const auto& [kind, before] : earlier.totals) {
    Amount& total = meters.totals[kind];
    total.value = std::max(total.value, before.value);
    total.count = std::max(total.count, before.count);
  }
}

std::string metrics_text(const std::map<pid_t, TargetMetrics>& targets, const AgentMetrics& agent) {
  Exposition out;
  for (const auto& [pid, target] : targets) add_target(out, target);
  add_agent(out, agent, targets.size());
  return out.text();
}

}  // namespace clrprobe
