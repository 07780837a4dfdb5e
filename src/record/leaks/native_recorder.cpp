#include "record/leaks/native_recorder.h"

#include <bpf/bpf.h>
#include <fmt/format.h>
#include <random>

#include "base/clock.h"
#include "kernel/fuses.h"
#include "kernel/skeleton.h"
#include "kernel/trap_cost.h"
#include "profile/markers.h"
#include "record/engine/running_recorder.h"
#include "record/leaks/allocator_sites.h"
#include "record/leaks/memory_growth.h"

namespace clrprobe {
namespace {

constexpr double default_native_budget = 0.02;
constexpr double default_savings_ns = 400e6;
constexpr double mean_gap_ns = 200e6;
constexpr uint64_t least_stride = 1024;
constexpr uint64_t most_samples = 10'000;

// The allocator's word just before a block, and the block's first two. Freeing changes them in glibc and in
// musl.
using Fingerprint = std::array<uint64_t, 3>;

// Where the probes cost too much they come in spells. A block's fate in between is told by its fingerprint.
class NativeRecorder : public Recorder {
 public:
  NativeRecorder(Channel& channel, const AllocOptions& options)
      : channel_(channel),
        control_(channel.slot().state().native),
        options_(options),
        sites_(channel.target().process()),
        gc_(find_gc()),
        growth_(channel.target().process(), gc_ ? &*gc_ : nullptr),
        entries_(probes_at(sites_.entries, "on_native_call")),
        exits_(probes_at(sites_.exits, "on_native_result")),
        budget_(options.budget.value_or(default_native_budget)),
        most_savings_ns_(options.budget ? budget_ * ns_per_second : default_savings_ns),
        savings_ns_(most_savings_ns_),
        // Between spells the reader may hold the lock for long, and other fuses would wait.
        fuse_(channel.machinery().once<FuseBox>(channel.bpf()), [this] {
          if (entries_.attached()) review_spell();
        }) {
    channel.set_route(fmt::format("malloc and its kin in {}", sites_.module->mapping().path));
    const TrapCost& trap =
        channel.machinery().once<TrapCost>(channel.bpf().program("on_native_result"), channel.bpf().closer());
    constexpr double native_hit_work_ns = 300;
    entry_ns_ = trap.nanoseconds_at(*sites_.module, sites_.entries.front().address) + native_hit_work_ns;
    exit_ns_ = trap.nanoseconds_at(*sites_.module, sites_.exits.front().address) + native_hit_work_ns;
  }

  ~NativeRecorder() override {
    for (const auto& [id, address] : read_blocks()) remove_block(address);
  }

  void start() override {
    growth_.start();
    control_.stride = least_stride;
    if (options_.takes_every_hit) control_.alarm_at_hits = UINT64_MAX;
    const std::lock_guard lock(spells_mutex_);
    begin_spell();
    reviewed_ns_ = monotonic_ns();
  }

  void stop() override {
    const std::lock_guard lock(spells_mutex_);
    stop_ns_ = monotonic_ns();
    if (entries_.attached()) {
      spells_.back().end_ns = stop_ns_;
    } else {
      drop_changed_blocks();
    }
    blocks_at_end_ = read_blocks();
    exits_.detach();
    entries_.detach();
    native_growth_ = growth_.report(channel_);
    spells_.back().next_ns = stop_ns_;
  }

  uint64_t on_wake_up(uint64_t now_ns) override {
    control_.stride = std::max<uint64_t>(least_stride, control_.bytes / most_samples);
    if (samples_.size() > size_t{2} * MAX_NATIVE_BLOCKS) forget_the_freed(now_ns);
    if (const std::lock_guard lock(spells_mutex_); !entries_.attached()) {
      if (now_ns < next_spell_ns_) return next_spell_ns_;
      drop_changed_blocks();
      begin_spell();
    }
    review_spell();
    return never;
  }

  void complete_interval() override {
    const FrameId type = channel_.table().intern(Frame{"[native memory]", FrameKind::Type});
    std::map<std::pair<StackId, ThreadId>, std::pair<Amount, double>> rows;
    for (const auto& [id, address] : blocks_at_end_) {
      const auto found = samples_.find(id);
      if (found == samples_.end()) continue;
      const Sampled& sample = found->second;
      const auto [least, most] = spell_weights(sample.time_ns);
      const double bytes = sample.weight * std::sqrt(least * most);
      Amount amount{bytes, bytes / sample.size, bytes * (bytes - sample.size)};
      // Whether the probes slowed the program down is the same doubt for every block.
      amount.errors.fill(static_cast<float>(sample.weight * (most - least) / 4));
      auto& [sum, byte_nanoseconds] = rows[{sample.stack, sample.thread}];
      sum += amount;
      byte_nanoseconds += bytes * static_cast<double>(stop_ns_ - std::min(stop_ns_, sample.time_ns));
    }
    double unexplained = native_growth_;
    for (const auto& [key, row] : rows) {
      unexplained -= row.first.value;
      const Labels labels{{age_label, fmt::format("{:.0f}", row.second / row.first.value / ns_per_ms)}};
      channel_.add(
          {channel_.table().push(key.first, type), key.second, Heap::Normal, channel_.table().intern(labels)},
          row.first);
    }
    channel_.set_cost(static_cast<uint64_t>(cost_so_far_ns()));
    if (next_spell_ns_ != 0) {
      channel_.set_figure("spells", static_cast<double>(spells_.size()));
      // The probes slow such a program so much that their spells say little of the gaps.
      if (unexplained > 0)
        channel_.add({channel_.table().push(channel_.table().push_marker(empty_stack, unseen_marker), type)},
                     {unexplained});
      channel_.note(
          "malloc is called too often to be watched all the time, so sizes are rough, and a block that was "
          "written to later counts as freed; raise --max-overhead");
    }
  }

  bool has_result(const Samples& /*samples*/) const override { return control_.entries > 0; }

  Error why_empty() const override {
    return Error(fmt::format("nothing was recorded: process {} did not call malloc while it was traced",
                             channel_.target().process().pid()),
                 "put it under load, or record for longer", ExitStatus::NothingRecorded);
  }

 private:
  struct Sampled {
    StackId stack = empty_stack;
    ThreadId thread = 0;
    double size = 0;
    double weight = 0;
    uint64_t time_ns = 0;
  };
  struct Spell {
    uint64_t start_ns = 0;
    uint64_t end_ns = 0;
    uint64_t next_ns = 0;  // The next one's start.
    double cost_ns = 0;
  };

  std::optional<GcState> find_gc() const {
    std::optional<GcState> gc;
    const Runtime& runtime = channel_.target().runtime();
    // It only divides the growth of resident memory, so an old runtime does without.
    error_of([&] { gc.emplace(runtime.process(), find_gc_addresses(runtime)); });
    return gc;
  }

  Uprobes& probes_at(const std::vector<FetchSite>& sites, const std::string& program) {
    const auto on_sample = [this](const Sample& sample) {
      if (sample.values.size() != NATIVE_VALUE_COUNT) return;
      samples_[sample.values[NATIVE_ID]] = {
          channel_.stack_of(sample, options_.view), channel_.thread_of(sample),
          static_cast<double>(sample.values[NATIVE_BYTES]), static_cast<double>(sample.values[NATIVE_WEIGHT]),
          sample.time_ns};
    };
    return channel_.uprobes(*sites_.module, sites, program, on_sample);
  }

  double cost_so_far_ns() const {
    return entry_ns_ * static_cast<double>(control_.entries) +
           exit_ns_ * static_cast<double>(control_.exits) + static_cast<double>(control_.sampling_ns);
  }

  // Addresses by the ids of their samples.
  std::map<uint64_t, uint64_t> read_blocks() const {
    std::vector<NativeBlockKey> keys(MAX_NATIVE_BLOCKS);
    std::vector<uint64_t> ids(keys.size());
    auto count = static_cast<uint32_t>(keys.size());
    NativeBlockKey position{};
    bpf_map_lookup_batch(bpf_map__fd(channel_.bpf().skeleton().maps.native_blocks), nullptr, &position,
                         keys.data(), ids.data(), &count, nullptr);
    std::map<uint64_t, uint64_t> blocks;
    for (size_t i = 0; i < count; ++i) {
      if (keys[i].target == channel_.slot().id()) blocks[ids[i]] = keys[i].address;
    }
    return blocks;
  }

  void remove_block(uint64_t address) const {
    const NativeBlockKey key{channel_.slot().id(), address};
    bpf_map__delete_elem(channel_.bpf().skeleton().maps.native_blocks, &key, sizeof key, 0);
  }

  void forget_the_freed(uint64_t now_ns) {
    const auto blocks = read_blocks();
    std::erase_if(samples_, [&](const auto& each) {
      return !blocks.contains(each.first) && each.second.time_ns + ns_per_second < now_ns;
    });
  }

  // glibc keeps a bit about the block's neighbour in the first word.
  Fingerprint fingerprint_of(uint64_t address) const {
    Fingerprint words = channel_.target().process().read<Fingerprint>(address - 8).value_or(Fingerprint());
    words[0] &= ~uint64_t{1};
    return words;
  }

  // Ends it if the savings are spent.
  void review_spell() {
    const std::lock_guard lock(spells_mutex_);
    if (options_.takes_every_hit || !entries_.attached()) return;
    const uint64_t now_ns = monotonic_ns();
    const double cost_ns = cost_so_far_ns();
    savings_ns_ =
        std::min(savings_ns_ + budget_ * static_cast<double>(now_ns - std::exchange(reviewed_ns_, now_ns)) -
                     (cost_ns - std::exchange(reviewed_cost_ns_, cost_ns)),
                 most_savings_ns_);
    if (savings_ns_ >= 0) {
      control_.alarm_at_hits =
          control_.entries + control_.exits + static_cast<uint64_t>(savings_ns_ / exit_ns_) + 10;
      return;
    }
    end_spell();
    const double gap_ns =
        mean_gap_ns * std::uniform_real_distribution(0.5, 1.5)(random_) - savings_ns_ / budget_;
    next_spell_ns_ = now_ns + static_cast<uint64_t>(gap_ns);
  }

  void begin_spell() {
    control_.spell = control_.spell + 1;
    exits_.attach();
    entries_.attach();
    if (!spells_.empty()) spells_.back().next_ns = monotonic_ns();
    spells_.push_back({.start_ns = monotonic_ns(), .cost_ns = -cost_so_far_ns()});
  }

  // Fingerprints are taken while frees are still seen, or a block could be freed before it has one.
  void end_spell() {
    spells_.back().end_ns = monotonic_ns();
    spells_.back().cost_ns += cost_so_far_ns();
    exits_.detach();
    for (const auto& [id, address] : read_blocks()) {
      if (!fingerprints_.contains(id)) fingerprints_[id] = fingerprint_of(address);
    }
    entries_.detach();
  }

  void drop_changed_blocks() {
    if (channel_.target().process().memory_is_gone()) return;
    std::unordered_map<uint64_t, Fingerprint> kept;
    for (const auto& [id, address] : read_blocks()) {
      const auto known = fingerprints_.find(id);
      if (known != fingerprints_.end() && known->second == fingerprint_of(address)) {
        kept.insert(*known);
      } else {
        remove_block(address);
      }
    }
    fingerprints_ = std::move(kept);
  }

  // How many times its own a spell stands for: if the program kept its pace, and if it stood still for each
  // probe.
  std::pair<double, double> spell_weights(uint64_t time_ns) const {
    constexpr double most_slowdown = 20;
    const auto after = std::ranges::upper_bound(spells_, time_ns, {}, &Spell::start_ns);
    const Spell& spell = after == spells_.begin() ? *after : *(after - 1);
    const auto watched_ns = static_cast<double>(spell.end_ns - spell.start_ns + 1);
    const auto gap_ns = static_cast<double>(spell.next_ns - spell.end_ns);
    return {1 + gap_ns / watched_ns,
            1 + gap_ns / std::max(watched_ns - spell.cost_ns, watched_ns / most_slowdown)};
  }

  Channel& channel_;
  volatile NativeControl& control_;
  AllocOptions options_;
  AllocatorSites sites_;
  std::optional<GcState> gc_;
  MemoryGrowth growth_;
  Uprobes& entries_;
  Uprobes& exits_;
  double budget_;
  double most_savings_ns_;
  double savings_ns_;
  double entry_ns_ = 0;
  double exit_ns_ = 0;
  uint64_t reviewed_ns_ = 0;
  double reviewed_cost_ns_ = 0;
  std::vector<Spell> spells_;
  uint64_t next_spell_ns_ = 0;
  uint64_t stop_ns_ = 0;
  double native_growth_ = 0;
  std::map<uint64_t, uint64_t> blocks_at_end_;
  std::minstd_rand random_{std::random_device()()};
  std::unordered_map<uint64_t, Sampled> samples_;  // These two: by id.
  std::unordered_map<uint64_t, Fingerprint> fingerprints_;
  std::mutex spells_mutex_;  // For all that review_spell() touches, which the fuse calls too.
  Fuse fuse_;
};

}  // namespace

Kind native_leaks_kind(const AllocOptions& options) {
  return {.channel = CHANNEL_NATIVE,
          .profile = ProfileKind::Leaks,
          .programs = {"on_native_call", "on_native_result"},
          .ring_bytes = ring_bytes_for_bursts,
          .plans_per_target = 128,
          .make_recorder = recorder_maker<NativeRecorder>(options)};
}

}  // namespace clrprobe
