#pragma once

#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "kernel/bpf_object.h"
#include "stacks/code_witnesses.h"
#include "stacks/logical/async_code.h"
#include "stacks/reuse.h"
#include "stacks/rule_table.h"

namespace clrprobe {

// What the walkers of all targets share.
struct WalkTables {
  explicit WalkTables(const BpfObject& bpf) : rules(bpf.rules()), witnesses(bpf.witnesses()) {}

  // For the next sample of its workspace.
  void keep(const StackPageRecord& page);

  RuleTable rules;
  CodeWitnesses witnesses;
  std::unordered_map<uint32_t, std::vector<StackPageRecord>> pages_by_workspace;
};

// Finishes the walks that BPF could not, from the stack pages that it sent, and gives it the rules.
class StackWalker {
 public:
  StackWalker(const Target& target, uint32_t target_id, WalkTables& tables, ReuseWatch& reuse)
      : memory_(target.process()),
        symbolizer_(target.symbolizer()),
        target_id_(target_id),
        tables_(tables),
        reuse_(reuse) {}
  StackWalker(const StackWalker&) = delete;
  StackWalker& operator=(const StackWalker&) = delete;
  ~StackWalker() { tables_.rules.remove_target(target_id_); }
  // `frames` ends with the frame at which BPF stopped, and gets the rest.
  WalkEnd finish(const SampleRecord& sample, std::vector<uint64_t>& frames);
  // The whole walk of a blocked thread, from the stack as it is now.
  WalkEnd walk_in(const SampleRecord& sample, std::vector<uint64_t>& frames);
  // Of the frames that the last of those two walked.
  std::span<const WalkPosition> positions() const { return positions_; }
  // From now on, rules say where a chain may begin.
  void mark_anchors(AsyncCode& code) { async_ = &code; }
  // For code that may have been replaced.
  void forget(uint64_t frame) { tables_.rules.remove(target_id_, frame); }
  const CodeWitnesses& witnesses() const { return tables_.witnesses; }

 private:
  // A sample that was sure to be in some code that can be freed.
  struct Sighting {
    ResolvedCode body;  // With its evidence, and without a line.
    Moment moment;
  };

  WalkEnd walk(const SampleRecord& sample, std::span<const StackPageRecord> pages,
               std::vector<uint64_t>& frames);
  // These two put the witness into the last frame, if it needs one.
  std::optional<Rule> learn(const SampleRecord& sample, std::span<uint64_t> frames, uint64_t bytes_to_top);
  std::optional<Rule> learn_freeable(const SampleRecord& sample, std::span<uint64_t> frames,
                                     uint64_t bytes_to_top);
  void note_sighting(const SampleRecord& sample, const ResolvedCode& code, const Evidence& evidence);
  const Sighting* sighting_just_before(const SampleRecord& sample, uint64_t frame) const;
  const CodeWitnesses::Record& admit(uint64_t frame, const ResolvedCode& code);
  bool is_hopeless(const SampleRecord& sample);
  bool was_stub_at(const SampleRecord& sample, uint64_t frame, const ResolvedCode& code) const;
  bool was_there_at(const SampleRecord& sample, const ResolvedCode& code, uint64_t first_seen_ns) const;
  std::optional<Rule> find_rule(std::span<const uint64_t> frames, uint64_t bytes_to_top);
  std::optional<UnwindRule> guess(std::span<const uint64_t> frames, uint64_t bytes_to_top);

  const Memory& memory_;
  Symbolizer& symbolizer_;
  uint32_t target_id_;
  WalkTables& tables_;
  ReuseWatch& reuse_;
  std::map<uint64_t, Sighting, std::greater<>> sightings_;  // The latest of each body, by its start.
  uint32_t late_samples_ = 0;
  AsyncCode* async_ = nullptr;
  std::vector<WalkPosition> positions_;
};

}  // namespace clrprobe
