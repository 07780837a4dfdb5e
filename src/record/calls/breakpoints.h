#pragma once

#include <list>
#include <vector>

#include "kernel/probe.h"
#include "kernel/processor_events.h"
#include "record/calls/entry_finder.h"

namespace clrprobe {

// Shares the processor's execute breakpoints among method bodies. Calls go to a method's newest body, so each
// method gets one for that, and older bodies get what is left over.
class Breakpoints {
 public:
  static constexpr size_t max_count = 4;

  Breakpoints(int program, ProbeId probe) : program_(program), probe_(probe) {}

  // The cost of one hit, measured on clrprobe itself. Throws if no breakpoint can be set.
  double measure_hit_ns();
  // Bodies must come in the order of their age. False for one that is known.
  bool add(const MethodEntry& entry);
  void remove_if(const std::function<bool(const MethodEntry&)>& is_gone);
  // Sets and moves the breakpoints. Gives the methods that get none, by their newest bodies.
  std::vector<MethodEntry> assign();
  void clear();

  std::vector<MethodEntry> newest_bodies() const;
  size_t available() const { return available_; }
  // As the kernel counted them, of the breakpoints that are gone.
  uint64_t hits() const { return hits_; }

 private:
  struct Watch {
    MethodEntry entry;
    size_t newer_bodies = 0;
    size_t method_order = 0;
    ProcessorEvents events;
  };

  bool set(ProcessorEvents& events, uint64_t address) const;

  int program_;
  ProbeId probe_;
  std::list<Watch> watches_;
  size_t available_ = max_count;
  size_t next_method_order_ = 0;
  uint64_t hits_ = 0;
};

}  // namespace clrprobe
