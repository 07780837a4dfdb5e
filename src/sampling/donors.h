#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <unordered_map>

#include "profile/stack_table.h"

namespace clrprobe {

// Objects that are read from the heap have a type and a size, and no stack. They borrow those of the latest
// samples like them, from their own thread or from one that runs the same code.
class Donors {
 public:
  void add(uint32_t tid, StackId stack, FrameId type, double size);
  // Each stands for an equal part. None for a thread without a sample.
  std::span<const StackId> find(uint32_t tid, FrameId type, double size) const;
  void forget(uint32_t tid) { threads_.erase(tid); }

 private:
  struct Latest {
    std::array<StackId, 8> stacks{};
    uint64_t count = 0;
  };
  using Stacks = std::unordered_map<uint64_t, Latest>;
  struct OfThread {
    uint32_t family = 0;
    Stacks stacks;
  };

  std::unordered_map<uint32_t, OfThread> threads_;
  // Threads that have a stack in common join the older family.
  std::unordered_map<StackId, uint32_t> family_of_stack_;
  std::unordered_map<uint32_t, Stacks> families_;
  uint32_t families_so_far_ = 0;
};

}  // namespace clrprobe
