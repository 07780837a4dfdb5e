#include "sampling/donors.h"

#include <algorithm>
#include <bit>

namespace clrprobe {
namespace {

// Strings come in every size.
constexpr size_t max_kinds = 4096;

// From the closest to the loosest: the same size, the same power of two, the type alone.
std::array<uint64_t, 3> likenesses(FrameId type, double size) {
  const auto bytes = static_cast<uint32_t>(size);
  const uint64_t high = uint64_t{type} << 32;
  return {high | bytes << 2, high | std::bit_floor(bytes) << 2 | 1, high | 2};
}

}  // namespace

void Donors::add(uint32_t tid, StackId stack, FrameId type, double size) {
  OfThread& thread = threads_[tid];
  if (thread.family == 0) thread.family = ++families_so_far_;
  uint32_t& family = family_of_stack_.try_emplace(stack, thread.family).first->second;
  family = thread.family = std::min(family, thread.family);
  const auto remember = [stack](Stacks& stacks, uint64_t like, size_t limit) {
    if (stacks.size() > limit) stacks.clear();
    Latest& latest = stacks[like];
    latest.stacks[latest.count++ % latest.stacks.size()] = stack;
  };
  const auto likes = likenesses(type, size);
  remember(thread.stacks, likes[0], max_kinds / 16);
  Stacks& shared = families_[family];
  for (const uint64_t like : likes) remember(shared, like, max_kinds);
}

std::span<const StackId> Donors::find(uint32_t tid, FrameId type, double size) const {
  const auto thread = threads_.find(tid);
  if (thread == threads_.end()) return {};
  const Stacks& shared = families_.at(thread->second.family);
  for (const uint64_t like : likenesses(type, size)) {
    for (const Stacks* stacks : {&thread->second.stacks, &shared}) {
      if (const auto found = stacks->find(like); found != stacks->end())
        return std::span(found->second.stacks)
            .first(std::min(found->second.count, found->second.stacks.size()));
    }
  }
  return {};
}

}  // namespace clrprobe
