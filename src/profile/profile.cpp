#include "profile/profile.h"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <tuple>

#include "base/text.h"

namespace clrprobe {
namespace {

template <typename T>
uint32_t find_or_append(std::vector<T>& items, std::unordered_multimap<size_t, uint32_t>& by_hash,
                        const T& item, size_t hash) {
  for (auto [it, end] = by_hash.equal_range(hash); it != end; ++it) {
    if (items[it->second] == item) return it->second;
  }
  items.push_back(item);
  return by_hash.emplace(hash, items.size() - 1)->second;
}

}  // namespace

Profile::Profile() : nodes_{{empty_stack, 0}}, node_slots_(64) {
  intern(Thread{});
}

FrameId Profile::intern(const Frame& frame) {
  const size_t hash = std::hash<std::string>()(frame.name) + frame.line + frame.il_offset;
  return find_or_append(frames_, frames_by_hash_, frame, hash);
}

ThreadId Profile::intern(const Thread& thread) {
  return find_or_append(threads_, threads_by_hash_, thread, thread.tid);
}

StackId& Profile::slot_of(StackId caller, FrameId frame) {
  const size_t mask = node_slots_.size() - 1;
  const uint64_t hash = (uint64_t{frame} << 32 | caller) * 0x9e3779b97f4a7c15;
  for (size_t i = hash >> std::countl_zero(mask);; i = (i + 1) & mask) {
    StackId& slot = node_slots_[i];
    if (slot == empty_stack || (nodes_[slot].caller == caller && nodes_[slot].frame == frame)) return slot;
  }
}

// Most nodes come straight after their caller. Those are found there, and stay out of the hash table.
StackId Profile::push(StackId caller, FrameId frame) {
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

std::vector<StackId> Profile::copy_stacks(const Profile& other,
                                          const std::function<FrameId(const Frame&)>& intern_frame) {
  std::vector<FrameId> frames(other.frame_count());
  for (FrameId id = 0; id < frames.size(); ++id) frames[id] = intern_frame(other.frame(id));
  std::vector<StackId> stacks(other.stack_count(), empty_stack);
  for (StackId id = 1; id < stacks.size(); ++id)
    stacks[id] = push(stacks[other.caller(id)], frames[other.leaf(id)]);
  return stacks;
}

std::vector<FrameId> Profile::frames_from_root(StackId stack) const {
  std::vector<FrameId> frames;
  for (; stack != empty_stack; stack = caller(stack)) frames.push_back(leaf(stack));
  std::ranges::reverse(frames);
  return frames;
}

std::vector<const Profile::Samples::value_type*> Profile::ordered_samples() const {
  std::vector<const Samples::value_type*> ordered;
  ordered.reserve(samples_.size());
  for (const auto& sample : samples_) ordered.push_back(&sample);
  std::sort(ordered.begin(), ordered.end(), [](const auto* a, const auto* b) {
    return std::tie(a->first.stack, a->first.thread, a->first.heap) <
           std::tie(b->first.stack, b->first.thread, b->first.heap);
  });
  return ordered;
}

Amount Profile::total() const {
  Amount sum;
  for (const auto& [key, amount] : samples_) sum += amount;
  return sum;
}

std::string frame_label(const Frame& frame) {
  if (frame.line != 0) {
    // A PDB made on Windows has backslashes in its paths.
    const std::string file = frame.file.substr(frame.file.find_last_of("/\\") + 1);
    return printable(fmt::format("{} ({}:{})", frame.name, file, frame.line));
  }
  if (frame.il_offset >= 0) return printable(fmt::format("{} (IL_{:04x})", frame.name, frame.il_offset));
  return frame.name.empty() ? "[unknown]" : printable(frame.name);
}

std::string thread_label(const Thread& thread) {
  if (thread.tid == 0) return thread.name.empty() ? "unknown" : printable(thread.name);
  return printable(trim(fmt::format("{} {}", thread.tid, thread.name)));
}

}  // namespace clrprobe
