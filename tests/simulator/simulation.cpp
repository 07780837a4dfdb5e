#include <fmt/format.h>
#include <algorithm>
#include <ranges>

#include "profile/summary.h"
#include "simulator/simulation.h"

namespace clrprobe {
namespace {

using Step = SimulatedProgram::Step;
constexpr uint64_t least_object_bytes = 24;
constexpr uint64_t region_bytes = 4 << 20;
constexpr double thread_life_ns = 80e3;
constexpr double full_speed = 4;  // Bytes a nanosecond.

class Runner {
 public:
  Runner(const SimulatedProgram& program, const TracerSettings& settings, uint32_t seed, Simulation& result)
      : program_(program),
        random_(seed),
        tracer_(settings, seed, result.profile),
        result_(result),
        heaps_(program.heaps),
        by_method_(program.method_count),
        by_ticks_(program.method_count) {
    for (const SimulatedProgram::Crew& crew : program.crews) {
      crews_.push_back({&crew, std::vector<Worker>(crew.threads)});
      for (Worker& worker : crews_.back().workers) {
        worker.thread.tid = ++threads_so_far_;
        if (crew.ends_after_turn) continue;
        worker.thread.totals = {random_() / 8 * 8, random_() / 8 * 8};
        tracer_.start_thread(worker.thread);
      }
    }
  }

  void run() {
    while (CrewState* crew = furthest_behind()) {
      Worker& worker = crew->workers[random_() % crew->workers.size()];
      take_turn(*crew, worker);
      if (!crew->crew->ends_after_turn) continue;
      tracer_.end_thread(worker.thread);
      now_ns_ += thread_life_ns;
      worker = {.thread = {++threads_so_far_}};
    }
    std::vector<const SimulatedTracer::Thread*> threads;
    for (const CrewState& crew : crews_) {
      for (const Worker& worker : crew.workers) threads.push_back(&worker.thread);
      for (const auto& work : crew.crew->phases)
        std::ranges::for_each(work.steps, [this](const Step& step) { tell_truth(step); });
    }
    tracer_.finish(threads);
    result_.duration_ns = now_ns_;
    result_.lost_ns = tracer_.lost_ns();
  }

 private:
  struct Worker {
    SimulatedTracer::Thread thread;
    uint64_t room = 0;
    uint64_t collections = 0;  // When it got its context.
    Step step;                 // Its count is what is left of it.
    size_t steps_so_far = 0;
  };
  struct CrewState {
    const SimulatedProgram::Crew* crew;
    std::vector<Worker> workers;
    uint64_t bytes = 0;
    double part_done() const { return static_cast<double>(bytes) / static_cast<double>(crew->bytes); }
  };
  struct GcHeap {
    uint32_t last_tid = 0;  // Its context ends where the next begins.
    uint32_t last_ticker = 0;
    uint64_t region_used = 0;
    std::array<uint64_t, 2> since_tick{};
  };

  CrewState* furthest_behind() {
    CrewState& crew = *std::ranges::min_element(crews_, {}, &CrewState::part_done);
    return crew.part_done() < 1 ? &crew : nullptr;
  }

  void tell_truth(const Step& step) {
    for (const std::string& name : {fmt::format("m{}", step.method), fmt::format("t{}", step.type)}) {
      result_.true_bytes[name] += by_method_[step.method];
      result_.tick_bytes[name] += by_ticks_[step.method];
    }
    // It may be in several phases.
    by_method_[step.method] = by_ticks_[step.method] = 0;
  }

  void take_turn(CrewState& crew, Worker& worker) {
    const auto& phases = crew.crew->phases;
    const SimulatedProgram::Work& work =
        phases[static_cast<size_t>(crew.part_done() * static_cast<double>(phases.size()))];
    const uint64_t turn_bytes = crew.crew->turn_bytes / 2 + random_() % crew.crew->turn_bytes;
    for (const uint64_t end = crew.bytes + turn_bytes; crew.bytes < end;) {
      if (worker.step.count == 0) {
        worker.step = work.steps[(work.is_cycle ? worker.steps_so_far++ : random_()) % work.steps.size()];
        if (!work.is_cycle) worker.step.count = 1 + random_() % (2 * worker.step.count);
      }
      const uint64_t bytes = allocate(worker, (end - crew.bytes) / worker.step.size + 1);
      crew.bytes += bytes;
      by_method_[worker.step.method] += static_cast<double>(bytes);
      pass_time(bytes);
    }
  }

  void pass_time(uint64_t bytes) {
    const auto amount = static_cast<double>(bytes);
    result_.true_total += amount;
    const double paced_ns = result_.true_total / program_.bytes_per_second * 1e9;
    now_ns_ += amount / full_speed;
    in_burst_ += bytes;
    if (in_burst_ > program_.burst_bytes) {
      now_ns_ = std::max(now_ns_, paced_ns);
      in_burst_ = 0;
    }
    tracer_.advance_to(now_ns_);
  }

  // As many objects as fit the context, after a refill if none does. Gives their bytes.
  uint64_t allocate(Worker& worker, uint64_t most) {
    Step made = worker.step;
    const bool is_large = made.size >= LARGE_OBJECT_BYTES;
    if (worker.collections != collections_) take_context_back(worker);
    if (is_large || made.size > worker.room) refill(worker, is_large);
    made.count = is_large ? 1 : std::min({made.count, most, worker.room / made.size});
    worker.step.count -= made.count;
    worker.thread.totals[is_large] += made.size * made.count;
    if (!is_large) {
      worker.room -= made.size * made.count;
      worker.thread.objects.push_back(made);
    }
    return made.size * made.count;
  }

  void take_context_back(Worker& worker) const {
    worker.room = 0;
    worker.collections = collections_;
    worker.thread.objects.clear();
  }

  void refill(Worker& worker, bool is_large) {
    tracer_.refill(worker.thread, worker.step);
    GcHeap& heap = heaps_[worker.thread.tid % heaps_.size()];
    uint64_t granted = worker.step.size;
    if (!is_large) {
      granted = std::max<uint64_t>(granted + least_object_bytes, ALLOCATION_QUANTUM);
      if ((since_collection_ += granted) > program_.collection_bytes) {
        since_collection_ = 0;
        ++collections_;
        take_context_back(worker);
      }
      const bool needs_region = (heap.region_used += granted) > region_bytes;
      if (needs_region) heap.region_used = granted;
      const bool adjoins =
          std::exchange(heap.last_tid, worker.thread.tid) == worker.thread.tid && !needs_region;
      granted -= least_object_bytes;
      worker.room = (adjoins ? worker.room : 0) + granted;
      worker.thread.objects.clear();
    }
    if ((heap.since_tick[is_large] += granted) <= TICK_BYTES) return;
    by_ticks_[worker.step.method] += static_cast<double>(heap.since_tick[is_large]);
    const bool ticked_last =
        !is_large && std::exchange(heap.last_ticker, worker.thread.tid) == worker.thread.tid;
    tracer_.tick(
        worker.thread, worker.step,
        {std::exchange(heap.since_tick[is_large], 0), is_large ? granted : worker.room, ticked_last});
  }

  const SimulatedProgram& program_;
  Random random_;
  SimulatedTracer tracer_;
  Simulation& result_;
  std::vector<GcHeap> heaps_;
  std::vector<CrewState> crews_;
  std::vector<double> by_method_;
  std::vector<double> by_ticks_;
  uint32_t threads_so_far_ = 0;
  uint64_t collections_ = 0;
  uint64_t since_collection_ = 0;
  uint64_t in_burst_ = 0;
  double now_ns_ = 0;
};

}  // namespace

Simulation simulate(const SimulatedProgram& program, const TracerSettings& settings, uint32_t seed) {
  Simulation result;
  Runner(program, settings, seed, result).run();
  return result;
}

Verdict judge(const Simulation& simulation) {
  Verdict verdict;
  const Summary summary(simulation.profile);
  for (const Grouping grouping : {Grouping::Method, Grouping::Type}) {
    for (const Row& row : summary.rows(grouping)) verdict.rows[summary.label(row.id)] = row.amount;
  }
  const double total = simulation.profile.total().value;
  verdict.total_percent = 100 * (total / simulation.true_total - 1);
  double by_ticks = 0;
  for (const auto& [name, bytes] : simulation.tick_bytes) by_ticks += bytes / 2;
  for (const auto& [name, truth] : simulation.true_bytes) {
    const Amount& found = verdict.rows[name];
    const auto points = [&, bytes = truth](double share) {
      return 100 * std::abs(share - bytes / simulation.true_total);
    };
    verdict.worst_points = std::max(verdict.worst_points, points(found.value / total));
    verdict.ticks_worst_points =
        std::max(verdict.ticks_worst_points, points(simulation.tick_bytes.at(name) / by_ticks));
    if (!name.starts_with('m') || truth == 0) continue;
    ++verdict.intervals;
    verdict.intervals_that_hold += std::abs(found.value - truth) <= found.margin() + 1;
  }
  return verdict;
}

}  // namespace clrprobe
