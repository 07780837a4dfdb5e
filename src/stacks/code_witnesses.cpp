#include "stacks/code_witnesses.h"

#include <atomic>
#include "base/clock.h"

namespace clrprobe {
namespace {

static_assert(max_evidence_words == WITNESS_WORDS);
// Records outlast their slots, for the samples that are still in the ring buffer.
constexpr size_t max_records = size_t{2} * WITNESS_SLOTS;
constexpr size_t max_witnessed_frames = 100'000;
constexpr uint32_t id_count = CodeWitnesses::nobody - 1;

}  // namespace

const CodeWitnesses::Record* CodeWitnesses::find(uint32_t id) const {
  if (records_.empty() || id == 0 || id > id_count) return nullptr;
  const size_t index = (id + id_count - records_.front().id) % id_count;
  return index < records_.size() ? &records_[index] : nullptr;
}

void CodeWitnesses::drop_oldest() {
  const Record& oldest = records_.front();
  if (is_posted(oldest.id)) std::atomic_ref(table_[oldest.id % WITNESS_SLOTS].id).store(0);
  if (const auto entry = by_evidence_.find({oldest.target, oldest.evidence});
      entry != by_evidence_.end() && entry->second == &oldest)
    by_evidence_.erase(entry);
  frame_count_ -= oldest.code.size();
  records_.pop_front();
}

CodeWitnesses::Record& CodeWitnesses::open_record(uint32_t target, const Evidence& evidence) {
  round_ += last_id_ == id_count;
  last_id_ = last_id_ % id_count + 1;
  Witness& slot = table_[last_id_ % WITNESS_SLOTS];
  std::atomic_ref(slot.id).store(0);
  slot.word_count = evidence.size();
  for (size_t i = 0; i < evidence.size(); ++i) slot.words[i] = {evidence[i].address, evidence[i].value};
  std::atomic_ref(slot.id).store(last_id_);
  return records_.emplace_back(Record{last_id_, target, evidence, monotonic_ns()});
}

const CodeWitnesses::Record& CodeWitnesses::admit(uint32_t target, uint64_t frame, ResolvedCode code) {
  while (records_.size() >= max_records || frame_count_ >= max_witnessed_frames) drop_oldest();
  Record*& record = by_evidence_[{target, code.evidence}];
  if (!record || !is_posted(record->id)) record = &open_record(target, code.evidence);
  code.evidence = {};
  frame_count_ += record->code.insert_or_assign(with_witness(frame, record->id), std::move(code)).second;
  return *record;
}

}  // namespace clrprobe
