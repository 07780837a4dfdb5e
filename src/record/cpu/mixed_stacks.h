#pragma once

#include <unordered_map>

#include "record/channel.h"
#include "symbols/kernel_symbols.h"

namespace clrprobe {

// Joins a sample's user stack and its kernel frames, which are its data.
class MixedStacks {
 public:
  MixedStacks(Channel& channel, StackView view);

  StackId stack_of(const Sample& sample);
  // For a new table.
  void clear() { frames_.clear(); }

 private:
  FrameId kernel_frame_at(uint64_t address);

  Channel& channel_;
  StackView view_;
  KernelSymbols& symbols_;
  std::unordered_map<uint64_t, FrameId> frames_;
};

}  // namespace clrprobe
