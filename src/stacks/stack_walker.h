#pragma once

#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "kernel/bpf_object.h"
#include "stacks/code_witnesses.h"
#include "stacks/reuse.h"

namespace clrprobe {

// Finishes the walks that BPF could not, from the stack pages that it sent, and teaches it the rules.
class StackWalker {
 public:
  StackWalker(const Target& target, const BpfObject& bpf, ReuseWatch& reuse)
      : memory_(target.process()),
        symbolizer_(target.symbolizer()),
        reuse_(reuse),
        rules_(bpf.rules()),
        witnesses_(bpf.witnesses()) {}

  void keep(const StackPageRecord& page);
  // `frames` ends with the frame at which BPF stopped, and gets the rest.
  WalkEnd finish(const SampleRecord& sample, std::vector<uint64_t>& frames);
  // The whole walk of a blocked thread, from the stack as it is now.
  WalkEnd walk_in(SampleRecord sample, std::vector<uint64_t>& frames);
  // For code that may have been replaced.
  void forget(uint64_t frame);
  const CodeWitnesses& witnesses() const { return witnesses_; }

 private:
  // These two put the witness into the last frame, if it needs one.
  std::optional<Rule> learn(const SampleRecord& sample, std::span<uint64_t> frames, uint64_t bytes_to_top);
  std::optional<Rule> learn_freeable(const SampleRecord& sample, std::span<uint64_t> frames,
                                     uint64_t bytes_to_top);
  bool was_there_at(const SampleRecord& sample, const ResolvedCode& code, uint64_t first_seen_ns) const;
  std::optional<Rule> find_rule(std::span<const uint64_t> frames, uint64_t bytes_to_top);
  std::optional<UnwindRule> guess(std::span<const uint64_t> frames, uint64_t bytes_to_top);
  void teach(uint64_t frame, Rule rule, uint32_t witness);
  void forget_witnessed_rules();

  const Memory& memory_;
  Symbolizer& symbolizer_;
  ReuseWatch& reuse_;
  std::span<RuleSet> rules_;
  CodeWitnesses witnesses_;
  std::unordered_map<uint32_t, std::vector<StackPageRecord>> pages_by_workspace_;
  uint32_t next_eviction_ = 0;
};

}  // namespace clrprobe
