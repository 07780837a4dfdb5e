#pragma once

#include <optional>

#include "kernel/trap_cost.h"
#include "record/channel.h"
#include "sampling/gap_filler.h"
#include "sampling/shutter.h"

namespace clrprobe {

// A recorder of every event. With a budget, it takes its probes out during most of a storm, and estimates
// what it missed.
class ThrottledRecorder : public Recorder {
 public:
  void start() override;
  void stop() override;
  uint64_t on_wake_up(uint64_t now_ns) override;
  void complete_interval() override;
  void copy_ids(KeyCopier& copy) override;

 protected:
  // The budget is a share of one core. The program is one of the recorder's uprobes.
  ThrottledRecorder(Channel& channel, std::optional<double> budget, std::string program)
      : channel_(channel), budget_(budget), program_(std::move(program)) {}

  // A window's life, in this order. The last comes when its samples have been delivered, and not for the
  // window that the recording ends in.
  virtual void put_probes_in() = 0;
  virtual void begin_window(uint64_t /*time_ns*/, bool /*is_first*/) {}
  virtual void take_probes_out(uint64_t end_ns) = 0;
  virtual void settle_window() {}

  // What one hit that BPF counts costs when it is not taken.
  virtual double hit_cost_ns(const TrapCost& trap) const = 0;
  // The target's own count of the events, which may wrap around.
  virtual std::optional<uint32_t> events_so_far() const { return std::nullopt; }
  virtual double hits_per_event() const { return 1; }

  void add(const SampleKey& key, const Amount& amount, uint64_t from_ns, uint64_t until_ns);
  bool is_in_window() const { return phase_ == Phase::Window; }

 private:
  enum class Phase : uint8_t { Window, Settling, Gap };

  void open_window(bool is_first);
  void close_window(uint64_t end_ns);
  void begin_gap();
  std::optional<double> take_missed_events();

  Channel& channel_;
  std::optional<double> budget_;
  std::string program_;
  std::unique_ptr<Shutter> shutter_;  // These two: with a budget.
  std::unique_ptr<GapFiller> filler_;
  Phase phase_ = Phase::Window;
  uint64_t window_end_ns_ = 0;
  uint64_t taken_out_ns_ = 0;
  uint64_t stop_ns_ = never;
  std::optional<uint32_t> events_before_gap_;
  double turned_away_ = 0;
  uint64_t interval_start_ns_ = 0;
  double spent_before_interval_ns_ = 0;
};

}  // namespace clrprobe
