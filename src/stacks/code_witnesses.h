#pragma once

#include <deque>
#include <map>
#include <span>
#include <unordered_map>
#include "bpf/shared.h"
#include "symbols/resolved_code.h"

namespace clrprobe {

inline uint32_t witness_of(uint64_t frame) {
  return (frame & ~FRAME_INTERRUPTED) >> FRAME_WITNESS_SHIFT;
}

inline uint64_t with_witness(uint64_t frame, uint64_t id) {
  return frame | id << FRAME_WITNESS_SHIFT;
}

inline CodeAddress code_address_of(uint64_t frame) {
  return {frame & ((uint64_t{1} << FRAME_WITNESS_SHIFT) - 1), (frame & FRAME_INTERRUPTED) == 0};
}

// The names of code that can be freed, each under the id of the evidence that BPF checks for it.
class CodeWitnesses {
 public:
  // The id in a frame whose code may have been replaced before it was read.
  static constexpr uint32_t nobody = WITNESS_IDS - 1;

  struct Record {
    uint32_t id = 0;
    uint32_t target = 0;
    Evidence evidence;
    uint64_t first_seen_ns = 0;
    std::unordered_map<uint64_t, ResolvedCode> code;  // By frame, with the id.
  };

  explicit CodeWitnesses(std::span<Witness> table) : table_(table) {}

  // Both results last until the next admit().
  const Record& admit(uint32_t target, uint64_t frame, ResolvedCode code);
  const Record* find(uint32_t id) const;
  // Whether BPF still has it.
  bool is_posted(uint32_t id) const { return table_[id % WITNESS_SLOTS].id == id; }
  // Ids come round again. Whatever was remembered by them is void once this has changed.
  uint32_t round() const { return round_; }

 private:
  Record& open_record(uint32_t target, const Evidence& evidence);
  void drop_oldest();

  std::span<Witness> table_;
  std::deque<Record> records_;  // Oldest first, with consecutive ids.
  std::map<std::pair<uint32_t, Evidence>, Record*> by_evidence_;
  size_t frame_count_ = 0;
  uint32_t last_id_ = 0;
  uint32_t round_ = 0;
};

}  // namespace clrprobe
