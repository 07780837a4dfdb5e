#include "profile/stack_table.h"

#include <algorithm>
#include <bit>

namespace clrprobe {
namespace {

using HashIndex = std::unordered_multimap<size_t, uint32_t>;

size_t hash_of(const Thread& thread) {
  return std::hash<std::string>()(thread.name) + thread.tid;
}

template <typename T>
std::optional<uint32_t> find_item(const std::vector<T>& items, const HashIndex& by_hash, const T& item,
                                  size_t hash) {
  for (auto [it, end] = by_hash.equal_range(hash); it != end; ++it) {
    if (items[it->second] == item) return it->second;
  }
  return std::nullopt;
}

template <typename T>
uint32_t find_or_append(std::vector<T>& items, HashIndex& by_hash, const T& item, size_t hash) {
  if (const auto known = find_item(items, by_hash, item, hash)) return *known;
  items.push_back(item);
  return by_hash.emplace(hash, items.size() - 1)->second;
}

}  // namespace

StackTable::StackTable() : nodes_{{empty_stack, 0}}, node_slots_(64) {
  intern(Thread{});
  intern(Labels{});
}

FrameId StackTable::intern(const Frame& frame) {
  const size_t hash = std::hash<std::string>()(frame.name) + frame.line + frame.il_offset;
  return find_or_append(frames_, frames_by_hash_, frame, hash);
}

ThreadId StackTable::intern(const Thread& thread) {
  return find_or_append(threads_, threads_by_hash_, thread, hash_of(thread));
}

std::optional<ThreadId> StackTable::find(const Thread& thread) const {
  return find_item(threads_, threads_by_hash_, thread, hash_of(thread));
}

LabelsId StackTable::intern(const Labels& labels) {
  size_t hash = 0;
  for (const auto& [name, value] : labels) hash = hash * 31 + std::hash<std::string>()(value);
  return find_or_append(labels_, labels_by_hash_, labels, hash);
}

StackId& StackTable::slot_of(StackId caller, FrameId frame) {
  const size_t mask = node_slots_.size() - 1;
  const uint64_t hash = (uint64_t{frame} << 32 | caller) * 0x9e3779b97f4a7c15;
  for (size_t i = hash >> std::countl_zero(mask);; i = (i + 1) & mask) {
    StackId& slot = node_slots_[i];
    if (slot == empty_stack || (nodes_[slot].caller == caller && nodes_[slot].frame == frame)) return slot;
  }
}

// Most nodes come straight after their caller. Those are found there, and stay out of the hash table.
StackId StackTable::push(StackId caller, FrameId frame) {
  const StackId next = caller + 1;
  if (next == nodes_.size()) nodes_.push_back({caller, frame});
  if (nodes_[next].caller == caller && nodes_[next].frame == frame) return next;

  if (nodes_.size() * 4 > node_slots_.size() * 3) {
    const size_t size = std::bit_ceil(nodes_.size() * 4 / 3 + 1);
    node_slots_ = std::vector<StackId>();  // Freed first: the two tables never exist together.
    node_slots_.resize(size);
    for (StackId id = 1; id < nodes_.size(); ++id) {
      if (nodes_[id].caller != id - 1) slot_of(nodes_[id].caller, nodes_[id].frame) = id;
    }
  }
  StackId& slot = slot_of(caller, frame);
  if (slot == empty_stack) {
    slot = nodes_.size();
    nodes_.push_back({caller, frame});
  }
  return slot;
}

std::vector<StackId> StackTable::copy_stacks(const StackTable& other,
                                             const std::function<FrameId(const Frame&)>& intern_frame) {
  std::vector<FrameId> frames(other.frame_count());
  for (FrameId id = 0; id < frames.size(); ++id) frames[id] = intern_frame(other.frame(id));
  std::vector<StackId> stacks(other.stack_count(), empty_stack);
  for (StackId id = 1; id < stacks.size(); ++id)
    stacks[id] = push(stacks[other.caller(id)], frames[other.leaf(id)]);
  return stacks;
}

std::vector<FrameId> StackTable::frames_from_root(StackId stack) const {
  std::vector<FrameId> frames;
  for (; stack != empty_stack; stack = caller(stack)) frames.push_back(leaf(stack));
  std::ranges::reverse(frames);
  return frames;
}

std::vector<std::string> StackTable::names_from_leaf(StackId stack) const {
  std::vector<std::string> names;
  for (; stack != empty_stack; stack = caller(stack)) names.push_back(frame(leaf(stack)).name);
  return names;
}

KeyCopier::KeyCopier(const StackTable& from, StackTable& to)
    : from_(from), to_(to), frames_(from.frame_count()), stacks_(from.stack_count()) {}

SampleKey KeyCopier::operator()(const SampleKey& key) {
  std::vector<StackId> missing;
  for (StackId stack = key.stack; stack != empty_stack && stacks_[stack] == empty_stack;
       stack = from_.caller(stack))
    missing.push_back(stack);
  for (auto stack = missing.rbegin(); stack != missing.rend(); ++stack) {
    FrameId& frame = frames_[from_.leaf(*stack)];
    if (frame == 0) frame = to_.intern(from_.frame(from_.leaf(*stack))) + 1;
    stacks_[*stack] = to_.push(stacks_[from_.caller(*stack)], frame - 1);
  }
  return {stacks_[key.stack], to_.intern(from_.thread(key.thread)), key.heap,
          to_.intern(from_.labels(key.labels))};
}

}  // namespace clrprobe
