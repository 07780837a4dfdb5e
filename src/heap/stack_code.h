#pragma once

#include <unordered_map>

#include "arch/unwinding.h"
#include "profile/stack_table.h"
#include "runtime/gc/live_slots.h"
#include "symbols/target.h"

namespace clrprobe {

// Remembers what the frames of blocked threads are like, by the addresses that they will go on at.
class StackCode {
 public:
  struct Site {
    FrameId frame = 0;
    std::optional<UnwindRule> rule;
    bool is_native = false;  // Of a library, as opposed to a method, a stub or unknown code.
    bool is_managed = false;
    bool is_funclet = false;
    uint64_t method_start = 0;
    std::optional<std::vector<GcSlot>> live;  // These two are known together.
    SavedRegisters saved;
  };

  explicit StackCode(const Target& target) : target_(target) {}

  const Site& site_at(CodeAddress at);
  StackTable& table() { return table_; }

 private:
  void read_gc_info(uint64_t return_address, Site& site) const;

  const Target& target_;
  StackTable table_;
  std::unordered_map<uint64_t, Site> known_;
  size_t slot_count_ = 0;
  Site unstudied_;
};

}  // namespace clrprobe
