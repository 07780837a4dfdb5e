#include "record/leaks/leak_recorder.h"

#include <fmt/format.h>
#include <unordered_set>

#include "base/clock.h"
#include "heap/snapshot.h"
#include "profile/holders.h"
#include "profile/markers.h"
#include "record/engine/running_recorder.h"
#include "record/leaks/memory_growth.h"
#include "sampling/survival.h"

namespace clrprobe {
namespace {

// What following objects needs of a process.
struct FollowingSites {
  explicit FollowingSites(const Runtime& runtime) : gc(find_gc_addresses(runtime)) {
    const auto scan = runtime.heap().weak_scan_function();
    const auto map = gc.has_regions() ? find_generation_map(runtime, gc) : GenerationMap();
    if (!scan || !map) {
      throw Error(fmt::format("unrecognised build of .NET {}: {} was not found", runtime.version().text(),
                              scan ? "the GC's table of generations"
                                   : "the place where a collection looks at weak references"),
                  "`clrprobe heap` twice, and `clrprobe diff`, show what grows; and report this with the "
                  "output of `clrprobe doctor`");
    }
    weak_scan = *scan;
    generations = *map;
    heap_count = gc.has_regions() ? 0 : GcState(runtime.process(), gc).heaps().size();
    if (heap_count > MAX_SEGMENT_HEAPS) {
      throw Error(fmt::format("this GC has {} heaps of segments, and objects can be followed in {}",
                              heap_count, int{MAX_SEGMENT_HEAPS}),
                  "`clrprobe heap` twice, and `clrprobe diff`, show what grows");
    }
  }

  GcAddresses gc;
  uint64_t weak_scan = 0;
  GenerationMap generations;
  size_t heap_count = 0;
};

// Samples allocations as `alloc` does, and follows each sampled object to the end of the recording.
class LeakRecorder : public AllocRecorder {
 public:
  // Beside allocations, survivors are a second profile, and the heap is read only if they are many.
  LeakRecorder(Channel& channel, const AllocOptions& options, bool is_beside_allocations = false)
      : LeakRecorder(channel, options, FollowingSites(channel.target().runtime())) {
    is_beside_allocations_ = is_beside_allocations;
  }

  void start() override {
    growth_.start();
    scans_->attach();
    control_.is_on = 1;
    AllocRecorder::start();
  }

  void stop() override {
    AllocRecorder::stop();
    stop_ns_ = monotonic_ns();
  }

  uint64_t on_wake_up(uint64_t now_ns) override {
    if (samples_.size() > size_t{4} * MAX_SURVIVORS) forget_the_dead();
    return AllocRecorder::on_wake_up(now_ns);
  }

  // Reading a whole heap would hold up all the other targets.
  bool has_epilogue() const override { return !channel_.machinery().is_continuous; }

  // A collection tells only of the generations that it condemns. A snapshot tells of all, and of their
  // holders.
  void run_epilogue() override {
    if (!has_epilogue()) return;
    if (growth_.report(channel_) > 0 && !is_beside_allocations_)
      channel_.note("native memory grew too; `clrprobe leaks --malloc` shows who allocated it");
    survivors_ = read_table();
    if (is_beside_allocations_ && !has_many_survivors()) survivors_.clear();
    if (survivors_.empty()) return;
    try {
      snapshot_ = take_snapshot(channel_.target(), gc_.addresses(), {.read_watched_addresses = [this] {
                                  survivors_ = read_table();
                                  std::vector<uint64_t> addresses(survivors_.size());
                                  std::ranges::transform(survivors_, addresses.begin(), &Survivor::address);
                                  return addresses;
                                }});

    } catch (const Error& error) {
      snapshot_.why_no_paths = error.what();
    }
    if (!snapshot_.why_no_paths) return;
    survivors_ = read_table();
    channel_.note("holders are not known, and what died since its last collection counts as alive: " +
                  *snapshot_.why_no_paths);
  }

  void complete_interval() override {
    AllocRecorder::complete_interval();
    if (!has_epilogue()) look_without_snapshot();
    Samples allocations = std::exchange(channel_.samples(), {});
    for (const auto& [key, amount] : allocations) {
      if (!stacks_.contains(key.stack)) continue;
      stacks_[key.stack].estimate += amount;
      all_.estimate += amount;
    }
    add_rows(living_objects());
    if (is_beside_allocations_) {
      second_ = std::exchange(channel_.samples(), std::move(allocations));
    } else {
      channel_.set_total_counted(false);
    }
    channel_.set_figure("collections", static_cast<double>(control_.collections));
    channel_.set_figure("added_pause_ns", static_cast<double>(control_.scanning_ns));
    if (100 * strays_ > survivors_.size() + 100 || 100 * control_.confused > control_.ids_so_far) {
      channel_.note(fmt::format(
          "{} objects were lost track of, and count as dead; report it with the output of `clrprobe doctor`",
          strays_ + control_.confused));
    }
  }

  void copy_ids(KeyCopier& copy) override {
    AllocRecorder::copy_ids(copy);
    forget_the_dead();
    const auto earlier = std::exchange(stacks_, {});
    for (auto& [id, sample] : samples_) {
      const SampleSums& sums = earlier.at(sample.key.stack);
      sample.key = copy(sample.key);
      stacks_[sample.key.stack] = sums;
    }
  }

  std::optional<std::pair<ProfileKind, Samples>> take_second_profile() override {
    if (!is_beside_allocations_) return std::nullopt;
    return std::pair(ProfileKind::Leaks, std::exchange(second_, {}));
  }

  // That nothing survives is an answer too.
  bool has_result(const Samples& /*samples*/) const override { return has_samples(); }

 private:
  struct Sampled {
    SampleKey key;
    double size = 0;
    uint64_t time_ns = 0;
  };
  struct Living {
    Sampled sample;
    double weight = 0;
    bool is_examined = false;
    std::optional<StackId> path;  // In the snapshot.
  };

  LeakRecorder(Channel& channel, const AllocOptions& options, const FollowingSites& sites)
      : AllocRecorder(channel, options),
        channel_(channel),
        control_(channel.slot().state().survivors),
        gc_(channel.target().process(), sites.gc),
        growth_(channel.target().process(), &gc_) {
    const GcAddresses& gc = sites.gc;
    const auto [table, first] = channel.bpf().new_survivor_table();
    table_ = table;
    const uint64_t young_start = gc.generations + gc.generation_start;
    const_cast<SurvivorControl&>(control_) = {
        .first = first,
        .settings = gc.settings,
        .bookkeeping_at = gc.bookkeeping_at,
        .card_table_at = gc.card_table_at,
        .lowest_at = gc.lowest_at,
        .header_lowest = gc.header_lowest,
        .heaps_at = gc.heaps_at,
        .mark_array = gc.mark_array,
        .generation_table = sites.generations.table,
        .generation_shift = sites.generations.shift,
        .heap_count = sites.heap_count,
        .ephemeral_segment = gc.ephemeral_segment,
        .young_starts = {young_start, young_start + gc.generation_size}};
    if (!routes().context || !routes().has_types)
      throw Error("unrecognised build: a new object's address or type cannot be told",
                  "report it with the output of `clrprobe doctor`");
    const ElfModule& runtime = channel.target().runtime().module();
    const std::array scan = {
        ProbeSite{past_landing_pad(runtime, sites.weak_scan), channel.define({.wants_stack = true})}};
    scans_ = &channel.uprobes(runtime, scan, "on_weak_scan");
  }

  void on_weighted_sample(const Sample& sample, const AllocHit& hit, const SampleKey& key) override {
    for (SampleSums* sums : {&stacks_[key.stack], &all_})
      sums->add_sample(static_cast<double>(hit.weight), static_cast<double>(hit.size));
    samples_[hit.survivor_id] = {key, static_cast<double>(hit.size), sample.time_ns};
  }

  // What has been made since the start, and was alive when a collection last looked at it.
  void look_without_snapshot() {
    stop_ns_ = monotonic_ns();
    snapshot_.why_no_paths = "no snapshot was taken";
    constexpr int attempts = 5;
    for (int attempt = 0; attempt < attempts; ++attempt) {
      const GcMoment moment = gc_.now();
      survivors_ = read_table();
      if (!moment.is_collecting && gc_.now() == moment) break;
    }
    // A collection that moves the table's entries may have shown one twice.
    std::unordered_set<uint32_t> seen;
    std::erase_if(survivors_, [&](const Survivor& each) { return !seen.insert(each.id).second; });
    channel_.set_figure(followed_figure, static_cast<double>(stop_ns_ - channel_.start_ns()));
    forget_the_dead();
  }

  bool has_many_survivors() const {
    constexpr double least_bytes_per_second = 50e3;
    double bytes = 0;
    for (const Survivor& survivor : survivors_) bytes += static_cast<double>(survivor.weight);
    return bytes * ns_per_second >=
           least_bytes_per_second * static_cast<double>(stop_ns_ - channel_.start_ns());
  }

  std::vector<Survivor> read_table() const {
    return {table_.get(), table_.get() + std::min<uint64_t>(control_.count, MAX_SURVIVORS)};
  }

  // A collection may be moving the table's entries, always towards its start; read from its end, none is
  // missed.
  void forget_the_dead() {
    const uint64_t settled_ns = monotonic_ns() - 10 * ns_per_second;
    const uint64_t settled_id = control_.ids_so_far - MAX_SURVIVORS;
    std::unordered_set<uint32_t> alive;
    for (size_t i = std::min<uint64_t>(control_.count, MAX_SURVIVORS); i-- > 0;)
      alive.insert(std::atomic_ref(table_.get()[i].id).load());
    // The latest may still be on their way into the table.
    std::erase_if(samples_, [&](const auto& each) {
      return !alive.contains(each.first) && (each.first < settled_id || each.second.time_ns < settled_ns);
    });
  }

  std::vector<Living> living_objects() {
    std::vector<Living> living;
    for (size_t i = 0; i < survivors_.size(); ++i) {
      const auto sample = samples_.find(survivors_[i].id);
      if (sample == samples_.end()) continue;
      Living object{sample->second, static_cast<double>(survivors_[i].weight),
                    survivors_[i].is_examined != 0};
      if (!snapshot_.why_no_paths) {
        strays_ += !snapshot_.watched[i].is_found;
        object.path = snapshot_.watched[i].path;
        if (!object.path) continue;
      }
      living.push_back(object);
    }
    return living;
  }

  StackId under_marker(StackId stack, const char* marker) const {
    StackTable& table = channel_.table();
    StackId marked = table.push_marker(empty_stack, marker);
    for (const FrameId frame : table.frames_from_root(stack)) marked = table.push(marked, frame);
    return marked;
  }

  void add_rows(const std::vector<Living>& living) {
    struct Row {
      Amount amount;
      double byte_nanoseconds = 0;
      double most_variance = 0;
    };
    const PathTeller teller(snapshot_.profile);
    std::map<std::tuple<StackId, ThreadId, Heap, bool, std::optional<StackId>>, Row> rows;
    for (const auto& [sample, weight, is_examined, path] : living) {
      const Amount part = surviving_amount(weight, sample.size, stacks_.at(sample.key.stack), all_);
      Row& row = rows[{sample.key.stack, sample.key.thread, sample.key.heap, is_examined, path}];
      row.amount += part;
      row.most_variance = std::max(row.most_variance, part.variance);
      row.byte_nanoseconds += part.value * static_cast<double>(stop_ns_ - std::min(stop_ns_, sample.time_ns));
    }
    for (auto& [key, row] : rows) {
      // Of a few samples, one more might as well have come.
      row.amount.variance += row.most_variance;
      const auto& [stack, thread, heap, is_examined, path] = key;
      Labels labels{{age_label, fmt::format("{:.0f}", row.byte_nanoseconds / row.amount.value / ns_per_ms)}};
      if (path) labels[holder_label] = path_text(teller.steps(*path));
      channel_.add({is_examined ? stack : under_marker(stack, unexamined_marker), thread, heap,
                    channel_.table().intern(labels)},
                   row.amount);
    }
  }

  Channel& channel_;
  volatile SurvivorControl& control_;
  GcState gc_;
  MemoryGrowth growth_;
  std::shared_ptr<Survivor> table_;
  Uprobes* scans_ = nullptr;
  std::unordered_map<uint64_t, Sampled> samples_;  // By survivor id.
  std::unordered_map<StackId, SampleSums> stacks_;
  SampleSums all_;
  uint64_t stop_ns_ = 0;
  std::vector<Survivor> survivors_;  // At the end.
  Snapshot snapshot_;
  uint64_t strays_ = 0;
  bool is_beside_allocations_ = false;
  Samples second_;
};

}  // namespace

Kind leaks_kind(AllocOptions options) {
  options.follows_objects = true;
  Kind kind = alloc_kind(options);
  kind.profile = ProfileKind::Leaks;
  // Samples thin out as it fills, and a leak that comes in one burst has no later ones to make up for that.
  kind.ring_bytes = ring_bytes_for_bursts;
  kind.programs = {"on_thread_end", "on_tick", "on_refill", "on_refilled", "on_weak_scan"};
  kind.make_recorder = recorder_maker<LeakRecorder>(options);
  return kind;
}

Kind alloc_and_leaks_kind(AllocOptions options) {
  Kind kind = leaks_kind(options);
  kind.profile = ProfileKind::Alloc;
  kind.make_recorder = [options](Channel& channel) mutable -> std::unique_ptr<Recorder> {
    const auto obstacle = error_of([&] { check_leaks(channel.target().runtime()); });
    options.follows_objects = !obstacle;
    if (!obstacle) return std::make_unique<LeakRecorder>(channel, options, true);
    channel.add_caveat(fmt::format("managed leaks were not looked for: {}", obstacle->what()));
    return std::make_unique<AllocRecorder>(channel, options);
  };
  return kind;
}

std::string check_leaks(const Runtime& runtime) {
  const FollowingSites sites(runtime);
  return "sampled objects can be followed through collections";
}

}  // namespace clrprobe
