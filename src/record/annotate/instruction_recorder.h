#pragma once

#include <deque>
#include <map>
#include <optional>

#include "record/annotate/disassembler.h"
#include "record/cpu/sampling_clock.h"
#include "symbols/method_pattern.h"

namespace clrprobe {

struct InstructionOptions {
  uint64_t hertz = 0;
  std::optional<MethodPattern> method;  // Without one: all code that is not in an ELF file.
  size_t top = 0;                       // 0: all.
  std::vector<std::string> source_folders;
  // The hottest first. In the profile, each of their instructions is a frame below its method.
  std::function<void(std::vector<Listing>)> on_listings;
};

// Time on the processor, by machine instruction. A body is copied at its first sample, since the code, or the
// whole process, may be gone by the time of the report.
class InstructionRecorder : public Recorder {
 public:
  static constexpr const char* program = "on_clock_without_stack";

  InstructionRecorder(Channel& channel, InstructionOptions options);

  void start() override { clock_.start(channel_.machinery(), program); }
  void stop() override { clock_.stop(); }
  uint64_t on_wake_up(uint64_t now_ns) override;
  void complete_interval() override;
  bool has_result(const Samples& /*samples*/) const override { return has_listed_; }
  std::optional<OwnCount> own_count() override;
  bool has_seen_samples() const override { return samples_ > 0; }
  Error why_empty() const override;

 private:
  struct Body {
    Listing listing;
    bool is_transient = false;
    uint64_t checked_ns = 0;
    std::vector<uint8_t> code;             // Empty for a body that is not asked for.
    std::map<uint64_t, uint64_t> samples;  // By offset.
  };

  void count(uint64_t address, uint64_t time_ns);
  Body* body_at(uint64_t address, uint64_t time_ns);
  Body* add_body(const ResolvedCode& resolved);
  bool is_replaced(const Body& body, uint64_t address);
  void list(Body& body);
  Listing finished_listing(Body& body);
  void add_to_profile(const Frame& frame, uint64_t samples,
                      const std::vector<ListedInstruction>& instructions);

  InstructionOptions options_;
  Channel& channel_;
  Disassembler disassembler_;
  SamplingClock clock_;
  std::deque<Body> bodies_;
  std::map<uint64_t, Body*> current_;  // By start.
  std::map<std::pair<std::string, FrameKind>, uint64_t> samples_elsewhere_;
  bool has_listed_ = false;
  uint64_t samples_ = 0;
  uint64_t copied_bytes_ = 0;
  uint64_t transient_seen_ns_ = 0;
};

// For a recording of one interval.
Kind instructions_kind(const InstructionOptions& options);

}  // namespace clrprobe
