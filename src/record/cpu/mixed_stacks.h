#pragma once

#include <unordered_map>

#include "record/session.h"
#include "symbols/kernel_symbols.h"

namespace clrprobe {

// Joins a sample's user stack and its kernel frames, which are its data.
class MixedStacks {
 public:
  MixedStacks(Session& session, StackView view);

  StackId stack_of(const Sample& sample);
  // For a new profile.
  void clear() { frames_.clear(); }

 private:
  FrameId kernel_frame_at(uint64_t address);

  Session& session_;
  StackView view_;
  KernelSymbols symbols_ = KernelSymbols::of_this_kernel();
  std::unordered_map<uint64_t, FrameId> frames_;
};

}  // namespace clrprobe
