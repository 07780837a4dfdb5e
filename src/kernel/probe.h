#pragma once

#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "arch/instruction.h"
#include "base/bytes.h"
#include "base/memory.h"
#include "bpf/shared.h"

namespace clrprobe {

// One word that a probe collects: Fetch::argument(0).load(8) is the second word of the first argument.
class Fetch {
 public:
  static Fetch from(Register reg);
  static Fetch constant(uint64_t value) { return Fetch(ORIGIN_ZERO).plus(static_cast<int64_t>(value)); }
  static Fetch thread_pointer() { return Fetch(ORIGIN_THREAD_POINTER); }
  // The integer argument with this index, counted from 0, at the first instruction of a function.
  static Fetch argument(size_t index);

  Fetch plus(int64_t offset) const;
  // Always 8 bytes; a failed load makes the whole fetch 0.
  Fetch load(int64_t offset = 0) const;
  // Also copies this many bytes, from the address that the fetch gives, into the sample's data.
  Fetch capture(size_t bytes) const;

  const FetchPlan& plan() const { return plan_; }
  // What it would give on the thread with this thread pointer, now. Not for one that starts at a register.
  uint64_t evaluate(const Memory& memory, uint64_t thread_pointer) const;

 private:
  explicit Fetch(uint16_t origin) : plan_{.origin = origin} {}

  FetchPlan plan_;
};

// See probe_id().
using ProbeId = uint64_t;

// Its views last only for the call that it is passed to.
struct Sample {
  uint64_t time_ns = 0;
  uint32_t cpu = 0;
  uint32_t collections = 0;  // That the target had begun.
  bool no_background_gc = false;
  uint32_t finalizer_naps = 0;
  uint32_t tid = 0;
  std::string_view thread_name;
  std::span<const uint64_t> values;  // One per fetch.
  Bytes data;                        // The captures, in order, each rounded up to 8 bytes.
  std::span<const uint64_t> frames;  // From the leaf up; see FRAME_INTERRUPTED.
  WalkEnd walk_end = WALK_NOT_WANTED;
  const Chain* chain = nullptr;  // Its frame_index is NO_FIELD unless the walk has borne the anchor out.
  uint64_t walked_ns =
      0;  // Of a stack that was read after the event; it is true if the thread slept till then.
};

struct Probe {
  std::vector<Fetch> fetches;
  bool wants_stack = false;
  std::function<void(const Sample&)> on_sample;
};
// An address in a module's file, and what to collect there.
struct FetchSite {
  uint64_t address = 0;
  std::vector<Fetch> fetches;
  bool is_known_instruction = false;  // See ProbeSite.
};

struct ProbeSite {
  uint64_t address = 0;  // In the module's file.
  ProbeId probe = 0;
  // It was reached by following the code from a function's start, so it needs no unwind information to vouch
  // for it.
  bool is_known_instruction = false;
};

}  // namespace clrprobe
