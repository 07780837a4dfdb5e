#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include <array>
#include "base/bytes.h"
#include "bpf/shared.h"
#include "process/process.h"

struct clrprobe_bpf;
struct ring_buffer;

namespace clrprobe {

struct BpfOptions {
  std::vector<std::string> programs;  // By their names under bpf/.
  size_t ring_bytes = 8 << 20;        // A power of two.
  uint32_t max_probes = 16;
  uint32_t max_waiting_threads = 1;
};

// The loaded BPF programs and their maps.
class BpfObject {
 public:
  BpfObject(const Process& target, const BpfOptions& options,
            const std::array<uint64_t, 2>& collection_counters = {});
  ~BpfObject();
  BpfObject(const BpfObject&) = delete;
  BpfObject& operator=(const BpfObject&) = delete;

  // For the globals and maps of one kind of recording. Include "kernel/skeleton.h" to use it.
  clrprobe_bpf& skeleton() const { return *skeleton_; }
  int program(const std::string& name) const;
  void set_plan(uint32_t probe, const ProbePlan& plan);
  std::span<RuleSet> rules() const { return {rules_.get(), RULE_SETS}; }
  std::span<Witness> witnesses() const { return {witnesses_.get(), WITNESS_SLOTS}; }
  volatile RingState& ring_state() const;

  // Becomes readable when BPF wakes the reader.
  int ring_descriptor() const;
  // Passes on the waiting records until there are none, or until the handler returns false.
  void drain(const std::function<bool(Bytes record)>& handler);

 private:
  static int on_record(void* self, void* data, size_t size) noexcept;

  std::unique_ptr<clrprobe_bpf, void (*)(clrprobe_bpf*)> skeleton_;
  std::shared_ptr<RuleSet> rules_;
  std::shared_ptr<Witness> witnesses_;
  std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> ring_;
  const std::function<bool(Bytes)>* handler_ = nullptr;
  std::exception_ptr handler_error_;
};

}  // namespace clrprobe
