#include "heap/snapshot.h"

#include <fmt/format.h>

#include "base/clock.h"
#include "base/text.h"
#include "heap/graph_reader.h"
#include "heap/heap_limit.h"
#include "heap/loaded_types.h"
#include "heap/resident_memory.h"
#include "heap/retention.h"
#include "heap/roots.h"
#include "process/cgroup.h"
#include "process/pause.h"
#include "profile/markers.h"

namespace clrprobe {
namespace {

// Stacks are traced last, so these are held by nothing else.
double bytes_held_by_stacks(const Profile& profile) {
  std::vector<bool> is_under_stack(profile.stack_count());
  for (StackId path = 0; path < is_under_stack.size(); ++path) {
    is_under_stack[path] =
        path != empty_stack && (is_under_stack[profile.caller(path)] ||
                                profile.frame(profile.leaf(path)).name.starts_with(stack_root_prefix));
  }
  double bytes = 0;
  for (const auto& [key, amount] : profile.samples()) bytes += is_under_stack[key.stack] ? amount.value : 0;
  return bytes;
}

class SnapshotTaker {
 public:
  SnapshotTaker(const Target& target, const GcAddresses& addresses, const SnapshotOptions& options)
      : target_(target),
        process_(target.process()),
        options_(options),
        anchors_(RuntimeAnchors::of(target.runtime())),
        state_(ManagedState::require(target.runtime())),
        gc_(process_, addresses),
        types_(state_->runtime),
        names_(*state_, types_),
        max_bytes_(most_bytes_to_read(process_)) {}

  Snapshot take() {
    ProfileInfo& info = snapshot_.profile.info = {.kind = ProfileKind::Heap,
                                                  .pid = static_cast<uint32_t>(process_.pid()),
                                                  .command = process_.command_line(),
                                                  .program = process_.program_name(),
                                                  .runtime = target_.runtime().description(),
                                                  .start_unix_ns = clock_ns(CLOCK_REALTIME)};
    const ResidentMemory resident = read_resident_memory(process_, &gc_);
    const uint64_t start_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
    census_ = take_census(process_, gc_, types_, max_bytes_, options_.wants_paths);
    const auto why_not = options_.wants_paths ? trace(clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns)
                                              : "they were not asked for";
    if (process_.memory_is_gone())
      throw Error(fmt::format("process {} exited while its heap was read", process_.pid()));
    if (why_not) list_types_alone(*why_not);
    constexpr std::array generation_names = {"gen0_bytes", "gen1_bytes", "gen2_bytes", "large_heap_bytes",
                                             "pinned_heap_bytes"};
    for (size_t i = 0; i < generation_names.size(); ++i)
      info.figures[generation_names[i]] = static_cast<double>(census_.by_generation[i]);
    info.figures.insert({{"free_bytes", census_.free_bytes},
                         {"resident_gc_heap_bytes", resident.gc_heap},
                         {"resident_code_bytes", resident.code},
                         {"resident_stack_bytes", resident.stacks},
                         {"resident_native_bytes", resident.native}});
    return std::move(snapshot_);
  }

 private:
  void list_types_alone(const std::string& why) {
    Profile& profile = snapshot_.profile;
    profile.info.notes.push_back("these are all objects, garbage included, and have no paths: " + why);
    snapshot_.why_no_paths = why;
    const StackId marker = profile.push_marker(empty_stack, untraced_marker);
    for (TypeIndex type = 0; type < census_.by_type.size(); ++type) {
      const auto [bytes, objects] = census_.by_type[type];
      if (objects > 0)
        profile.add({profile.push(marker, profile.intern(names_.type_frame(type)))},
                    {static_cast<double>(bytes), static_cast<double>(objects)});
    }
  }

  // A collection that was stopped half-way would leave the heap unreadable.
  void pause_between_collections(std::optional<Pause>& pause) const {
    constexpr int attempts = 100;
    for (int attempt = 0; attempt < attempts; ++attempt) {
      gc_.wait_for_rest();
      pause.emplace(process_);
      if (!gc_.now().is_collecting) return;
      pause.reset();
    }
    throw Error("the process could not be stopped between two collections", "try again when it is less busy");
  }

  // Gives the reason if there are no paths.
  std::optional<std::string> trace(uint64_t census_ns) {
    const uint64_t needed = GraphReader::bytes_needed(census_);
    if (const uint64_t spare = spare_memory_bytes(); needed > spare) {
      return fmt::format(
          "tracing needs about {} MB, and the machine or clrprobe's cgroup has {} MB to spare; give it more",
          needed / 1'000'000, spare / 1'000'000);
    }
    const std::vector<Mapping> mappings = process_.mappings();
    const std::vector<GcRegion> regions = gc_.regions();
    Statics statics(*state_, anchors_, find_loaded_types(state_->runtime, mappings, types_, regions),
                    regions);
    // Their code is learnt beforehand, since that takes longer than the time between two collections.
    StackRoots stacks(target_);
    for (const ThreadStack& stack : thread_stacks(process_, mappings)) stacks.words_of(stack);
    const GraphSources sources{
        [&] { return read_roots(state_->runtime, gc_, statics); }, options_.read_watched_addresses,
        [&](RootSet& roots) { add_stack_roots(process_, stacks, gc_.tables(), roots); }};
    std::optional<Pause> pause;
    if (options_.pauses) {
      notify(
          fmt::format("stopping process {} for about {} ms", process_.pid(), 10 + 2 * census_ns / ns_per_ms));
      pause_between_collections(pause);
    }
    const uint64_t start_ns = monotonic_ns();
    const auto resume = [&] {
      if (pause) snapshot_.profile.info.figures["paused_ns"] = static_cast<double>(monotonic_ns() - start_ns);
      pause.reset();
    };
    for (;;) {
      std::optional<GraphReading> reading;
      try {
        reading = GraphReader(process_, gc_, types_, census_, max_bytes_).read(sources, resume);
      } catch (const HeapLimit& limit) {
        return limit.what();
      }
      if (!reading)
        return "collections came faster than the heap could be read; --pause stops the process meanwhile";
      const Holding holding = find_dominators(reading->graph);
      // A small heap is soon read again, with better luck.
      const bool is_clean = 2000 * holding.broken_references <= holding.references;
      if (is_clean || options_.pauses || monotonic_ns() > start_ns + 2 * ns_per_second) {
        add_paths(*reading, holding);
        return std::nullopt;
      }
    }
  }

  void add_paths(GraphReading& reading, const Holding& holding) {
    census_ = std::move(reading.census);

    Profile& profile = snapshot_.profile;
    const auto paths = add_retention_tree(reading.graph, holding, names_, reading.watched, profile);
    for (size_t i = 0; i < paths.size(); ++i)
      snapshot_.watched.push_back({reading.watched[i] != no_node, paths[i]});

    const Amount reachable = profile.total();
    profile.info.figures.insert(
        {{"garbage_bytes", static_cast<double>(census_.all.bytes) - reachable.value},
         {"garbage_objects", static_cast<double>(census_.all.objects) - reachable.count},
         {"held_by_stacks_bytes", bytes_held_by_stacks(profile)},
         {"references", holding.references},
         {"changed_references", holding.broken_references},
         {"unreadable_bytes", 8 * reading.damaged_words}});
    if (const auto guessed = static_cast<double>(holding.guessed_bytes);
        guessed > std::max(reachable.value / 20, 1e6)) {
      profile.info.notes.push_back(
          fmt::format("{:.0f}% of the reachable bytes are held only by words on threads' stacks that may be "
                      "stale; if so, "
                      "they are garbage",
                      100 * guessed / reachable.value));
    }
    // One lost reference can hide any amount, and old objects are seldom garbage.
    const double old_garbage =
        static_cast<double>(census_.all.bytes - census_.by_generation[0] - census_.by_generation[1]) -
        reachable.value;
    if (100 * holding.broken_references > holding.references ||
        (holding.broken_references > 0 && 2 * old_garbage > reachable.value))
      profile.info.notes.emplace_back(
          "references changed while the heap was read, so some of the garbage may be reachable; --pause "
          "gives an exact snapshot");
  }

  const Target& target_;
  const Process& process_;
  const SnapshotOptions& options_;
  RuntimeAnchors anchors_;
  std::unique_ptr<ManagedState> state_;
  GcState gc_;
  HeapTypes types_;
  HeapNames names_;
  uint64_t max_bytes_;
  HeapCensus census_;
  Snapshot snapshot_;
};

}  // namespace

// Memory that has never been touched is not resident, and an array of references in it is read all the same.
uint64_t most_bytes_to_read(const Process& process) {
  const std::string status = process.read_proc_file("status");
  return 4096 * (number_named(status, "VmRSS:") + number_named(status, "VmSwap:")) + (uint64_t{8} << 30);
}

Snapshot take_snapshot(const Target& target, const GcAddresses& gc, const SnapshotOptions& options) {
  return SnapshotTaker(target, gc, options).take();
}

}  // namespace clrprobe
