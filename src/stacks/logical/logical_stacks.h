#pragma once

#include "kernel/probe.h"
#include "stacks/logical/chain_namer.h"
#include "symbols/inlined_calls.h"
#include "symbols/target.h"

namespace clrprobe {

// The frames of both views of one stack, from the root.
struct BothViews {
  std::vector<FrameId> frames;

  bool is_final = true;  // See Awaiters.
};

// Adds the logical view to a process's stacks.
class LogicalStacks {
 public:
  // Why it cannot be made for this process, if it cannot.
  static std::optional<std::string> obstacle(const Target& target);

  LogicalStacks(const Target& target, uint32_t target_id, std::span<AsyncSet> sets, CodeCache& code,
                StackTable& table);

  // `frames` are the sample's, from the leaf up, less those that its view leaves out.
  BothViews weave(const Sample& sample, const std::vector<CachedCode>& frames);
  // The logical stack alone of an async method that waits.
  BothViews of_pending(const Chain& chain);

  AsyncCode& code() { return async_; }
  ChainReader& reader() { return reader_; }
  // For a new table.
  void clear();
  // The stack of a sample that allocated that type, with its leaf at the line that makes such an array.
  StackId with_line_of_array(const Sample& sample, StackId stack, FrameId type);

 private:
  struct Strand {
    FrameId frame = 0;
    std::optional<Stacks> only_in;
    AsyncMethod method;
  };

  AsyncMethod method_of(const CachedCode& code);
  size_t first_resumed(const std::vector<CachedCode>& frames);
  std::vector<Strand> physical_strands(const Sample& sample, const std::vector<CachedCode>& frames,
                                       size_t cut);
  bool may_have_better_line(const CachedCode& code) const;
  FrameId with_line_of(uint64_t sample_frame, FrameId frame, const std::string& deed);
  std::vector<Frame> inlined_at(const Sample& sample, const std::vector<CachedCode>& frames, size_t index);
  void hide_plumbing(std::vector<Strand>& strands) const;
  void hide_web_framework(std::vector<Strand>& strands) const;
  BothViews finish(std::vector<Strand> strands, const Awaiters& awaiters);
  FrameId variant_of(const Strand& strand);

  StackTable& table_;
  CodeCache& code_;
  bool has_lines_;
  AsyncCode async_;
  ChainReader reader_;
  ChainNamer chains_;
  InlinedCalls inlined_;
  std::unordered_map<uint64_t, FrameId> variants_;
};

}  // namespace clrprobe
