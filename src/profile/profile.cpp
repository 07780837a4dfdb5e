#include "profile/profile.h"

#include <algorithm>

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

Profile::Profile() : nodes_{{empty_stack, 0}} {
  intern(Thread{});
}

FrameId Profile::intern(const Frame& frame) {
  const size_t hash = std::hash<std::string>()(frame.name) + frame.line + frame.il_offset;
  return find_or_append(frames_, frames_by_hash_, frame, hash);
}

ThreadId Profile::intern(const Thread& thread) {
  return find_or_append(threads_, threads_by_hash_, thread, thread.tid);
}

StackId Profile::push(StackId caller, FrameId frame) {
  const auto [it, is_new] = node_ids_.try_emplace(uint64_t{caller} << 32 | frame, nodes_.size());
  if (is_new) nodes_.push_back({caller, frame});
  return it->second;
}

std::vector<FrameId> Profile::frames_from_root(StackId stack) const {
  std::vector<FrameId> frames;
  for (; stack != empty_stack; stack = caller(stack)) frames.push_back(leaf(stack));
  std::ranges::reverse(frames);
  return frames;
}

Amount Profile::total() const {
  Amount sum;
  for (const auto& [key, amount] : samples_) sum += amount;
  return sum;
}

}  // namespace clrprobe
