#include "stacks/process_stacks.h"

#include <utility>
#include "base/clock.h"

namespace clrprobe {
namespace {

// Under thread churn, later threads are told apart by name alone, and at twice this not at all.
constexpr size_t max_threads = 2000;

}  // namespace

ProcessStacks::ProcessStacks(const Target& target, uint32_t target_id, WalkTables& walk_tables)
    : reuse_(target),
      walker_(target, target_id, walk_tables, reuse_),
      code_(target.symbolizer(), walker_, table_),
      namer_(code_, table_),
      types_(target.symbolizer(), reuse_, table_),
      witness_round_(walk_tables.witnesses.round()) {}

void ProcessStacks::finish_walk(const SampleRecord& record, Sample& sample) {
  if (sample.walk_end == WALK_NEEDS_RULE) {
    frames_.assign(sample.frames.begin(), sample.frames.end());
    sample.walk_end = walker_.finish(record, frames_);
    sample.frames = frames_;
  } else if (sample.walk_end == WALK_LEFT_TO_READER) {
    sample.walk_end = walker_.walk_in(record, frames_);
    sample.frames = frames_;
    sample.walked_ns = monotonic_ns();
  }
  if (const uint32_t round = walker_.witnesses().round(); std::exchange(witness_round_, round) != round) {
    code_.clear();
    namer_.clear();
  }
}

ThreadId ProcessStacks::thread_of(const Sample& sample) {
  Thread thread{sample.tid, std::string(sample.thread_name)};
  if (const auto known = table_.find(thread)) return *known;
  if (table_.thread_count() > max_threads) thread.tid = 0;
  return table_.thread_count() > 2 * max_threads ? table_.find(thread).value_or(0) : table_.intern(thread);
}

// About 3 MB of nodes and 3 MB of frames.
bool ProcessStacks::is_over_bound() const {
  return table_.stack_count() > 200'000 || table_.frame_count() > 10'000 ||
         table_.thread_count() > max_threads / 2;
}

StackTable ProcessStacks::start_afresh() {
  code_.clear();
  namer_.clear();
  types_.clear();
  return std::exchange(table_, StackTable());
}

}  // namespace clrprobe
