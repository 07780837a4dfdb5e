#include "stacks/process_stacks.h"

#include <utility>
#include "base/clock.h"

namespace clrprobe {
namespace {

// Under thread churn, later threads are told apart by name alone, and at twice this not at all.
constexpr size_t max_threads = 2000;

}  // namespace

ProcessStacks::ProcessStacks(const Target& target, const TargetSlot& slot, WalkTables& walk_tables)
    : target_(target),
      target_id_(slot.id()),
      reuse_(target, slot.state().finalizer_context),
      walker_(target, slot.id(), walk_tables, reuse_),
      code_(target.symbolizer(), walker_, table_),
      namer_(code_, table_),
      types_(target.symbolizer(), reuse_, table_),
      witness_round_(walk_tables.witnesses.round()) {}

void ProcessStacks::add_logical_stacks(std::span<AsyncSet> sets) {
  why_physical_ = LogicalStacks::obstacle(target_).value_or("");
  if (why_physical_.empty())
    walker_.mark_anchors(logical_.emplace(target_, target_id_, sets, code_, table_).code());
}

// BPF guessed its way to the anchor, which counts only if the true walk comes by the same frame.
void ProcessStacks::confirm_anchor(Sample& sample) {
  if (!sample.chain || sample.chain->frame_index != NO_FIELD) return;
  const auto positions = walker_.positions();
  const auto found = std::ranges::find_if(positions, [&](const WalkPosition& position) {
    return position.frame == sample.chain->frame && position.frame_pointer == sample.chain->frame_pointer;
  });
  if (found == positions.end()) return;
  chain_ = *sample.chain;
  chain_.frame_index = frames_.size() - (positions.end() - found);
  sample.chain = &chain_;
}

// A collection may move the objects under the reading.
void ProcessStacks::read_chain_of_sleeper(const SampleRecord& record, Sample& sample) {
  constexpr int attempts = 3;
  for (int attempt = 0; attempt < attempts && logical_ && !sample.chain; ++attempt) {
    const auto collections = target_.collections_so_far();
    chain_ = logical_->reader().of_stack(walker_.positions(), record.stack_top);
    if (target_.collections_so_far() == collections) sample.chain = &chain_;
  }
}

void ProcessStacks::finish_walk(const SampleRecord& record, Sample& sample, bool wants_chain) {
  if (sample.walk_end == WALK_NEEDS_RULE) {
    frames_.assign(sample.frames.begin(), sample.frames.end());
    sample.walk_end = walker_.finish(record, frames_);
    sample.frames = frames_;
    confirm_anchor(sample);
  } else if (sample.walk_end == WALK_LEFT_TO_READER) {
    sample.walk_end = walker_.walk_in(record, frames_);
    sample.frames = frames_;
    if (wants_chain) read_chain_of_sleeper(record, sample);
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
  if (logical_) logical_->clear();
  types_.clear();
  return std::exchange(table_, StackTable());
}

}  // namespace clrprobe
