#include "heap/retention.h"

#include <algorithm>
#include <unordered_map>

#include "profile/markers.h"

namespace clrprobe {
namespace {

constexpr size_t max_path_steps = 64;
constexpr size_t max_paths = 1'000'000;
constexpr uint32_t several_paths_slot = UINT16_MAX + 1;

// Turns steps from object to object into stacks.
class Paths {
 public:
  Paths(HeapNames& names, Profile& profile) : names_(names), profile_(profile) {}

  StackId root(StackId under, const Root& root) {
    const StackId path = profile_.push(under, profile_.intern(root.frame));
    about(path).is_event = root.is_event;
    return path;
  }

  // The path of what an object holds, given the object's own.
  StackId step(StackId path, TypeIndex holder, uint32_t slot) {
    if (names_.is_array(holder) && slot != HeapGraph::dependent_slot) return path;
    const auto [known, is_new] = steps_.try_emplace({path, holder, slot});
    if (is_new) known->second = new_step(path, holder, slot);
    return known->second;
  }

 private:
  struct About {
    TypeIndex holder = no_type;
    bool is_event = false;
    bool is_delegate = false;
  };
  struct StepKey {
    StackId path;
    TypeIndex holder;
    uint32_t slot;
    bool operator==(const StepKey&) const = default;
  };
  struct StepHash {
    size_t operator()(const StepKey& key) const {
      return (uint64_t{key.path} << 32 | key.holder) * 65599 + key.slot;
    }
  };

  About& about(StackId path) {
    about_.resize(std::max<size_t>(about_.size(), path + 1));
    return about_[path];
  }

  StackId new_step(StackId path, TypeIndex holder, uint32_t slot) {
    if (profile_.stack_count() >= max_paths) return path;
    if (names_.is_delegate(holder)) {
      if (about(path).is_delegate) return path;
      const StackId inside =
          profile_.push_marker(path, about(path).is_event ? event_handlers_marker : delegate_marker);
      about(inside).is_delegate = true;
      return inside;
    }
    // A list or a tree comes back to the same type, and is one step however long it is.
    size_t steps = 0;
    for (StackId at = path; at != empty_stack; at = profile_.caller(at), ++steps) {
      if (about(at).holder != holder) continue;
      path = profile_.caller(at);
      steps = 0;
      break;
    }
    if (steps >= max_path_steps) return path;
    const auto [named, is_new] = frames_.try_emplace({empty_stack, holder, slot});
    if (is_new) {
      const auto step = slot == several_paths_slot ? HeapNames::Step{names_.several_paths(holder)}
                                                   : names_.step(holder, slot);
      named->second = {profile_.intern(step.frame), step.is_event};
    }
    const StackId longer = profile_.push(path, named->second.first);
    about(longer) = {holder, named->second.second};
    return longer;
  }

  HeapNames& names_;
  Profile& profile_;
  std::vector<About> about_;
  std::unordered_map<StepKey, StackId, StepHash> steps_;
  std::unordered_map<StepKey, std::pair<FrameId, bool>, StepHash> frames_;
};

// What several roots hold is retained by none of them, and is shown under a shortest path from one.
class SharedPaths {
 public:
  SharedPaths(const HeapGraph& graph, const Holding& holding, Paths& paths, Profile& profile)
      : graph_(graph),
        holding_(holding),
        paths_(paths),
        marker_(profile.push_marker(empty_stack, several_roots_marker)),
        known_(holding.nearest_holder.size()) {}

  StackId of(NodeId object) {
    for (NodeId at = object; at != no_node && known_[at] == empty_stack; at = holding_.nearest_holder[at])
      way_.push_back(at);
    for (; !way_.empty(); way_.pop_back()) {
      const NodeId node = way_.back();
      const NodeId holder = holding_.nearest_holder[node];
      if (holder == no_node) {
        known_[node] = paths_.root(marker_, graph_.roots[node - graph_.object_count()]);
      } else {
        known_[node] = holder >= graph_.object_count()
                           ? known_[holder]
                           : paths_.step(known_[holder], graph_.types[holder], holding_.slot[node]);
      }
    }
    return known_[object];
  }

 private:
  const HeapGraph& graph_;
  const Holding& holding_;
  Paths& paths_;
  StackId marker_;
  std::vector<StackId> known_;
  std::vector<NodeId> way_;
};

}  // namespace

std::vector<std::optional<StackId>> add_retention_tree(const HeapGraph& graph, const Holding& holding,
                                                       HeapNames& names, std::span<const NodeId> watched,
                                                       Profile& profile) {
  Paths paths(names, profile);
  SharedPaths shared(graph, holding, paths, profile);
  std::unordered_map<uint64_t, HeapCensus::Tally> tallies;  // By path and type.
  std::unordered_map<NodeId, std::optional<StackId>> of_watched;
  std::vector<bool> is_watched(graph.object_count());
  for (const NodeId node : watched) {
    if (node != no_node) is_watched[node] = true;
  }
  std::vector<StackId> path_at(holding.order.size());
  for (size_t place = 1; place < holding.order.size(); ++place) {
    const NodeId node = holding.order[place];
    const uint32_t above = holding.dominator[place];
    const NodeId dominator = holding.order[above];
    StackId& path = path_at[place];
    // A root gets its frame with the first object that it retains.
    if (node >= graph.object_count()) continue;
    if (above == 0) {
      path = shared.of(node);
    } else if (dominator >= graph.object_count()) {
      if (path_at[above] == empty_stack)
        path_at[above] = paths.root(empty_stack, graph.roots[dominator - graph.object_count()]);
      path = path_at[above];
    } else {
      const bool is_direct = holding.nearest_holder[node] == dominator;
      path = paths.step(path_at[above], graph.types[dominator],
                        is_direct ? holding.slot[node] : several_paths_slot);
    }
    HeapCensus::Tally& tally = tallies[uint64_t{path} << 32 | graph.types[node]];
    const uint32_t size = graph.sizes[node];
    tally.bytes += size < UINT32_MAX
                       ? size
                       : std::ranges::lower_bound(graph.large_sizes, std::pair(node, uint64_t{0}))->second;
    ++tally.objects;
    if (is_watched[node]) of_watched[node] = path;
  }

  std::unordered_map<TypeIndex, FrameId> type_frames;
  for (const auto& [key, tally] : tallies) {
    const auto [frame, is_new] = type_frames.try_emplace(static_cast<TypeIndex>(key));
    if (is_new) frame->second = profile.intern(names.type_frame(frame->first));
    profile.add({profile.push(key >> 32, frame->second)},
                {static_cast<double>(tally.bytes), static_cast<double>(tally.objects)});
  }
  std::vector<std::optional<StackId>> result;
  result.reserve(watched.size());
  for (const NodeId node : watched) result.push_back(of_watched[node]);
  return result;
}

}  // namespace clrprobe
