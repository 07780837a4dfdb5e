#pragma once

#include <optional>
#include <unordered_map>

#include "profile/gc_pause.h"
#include "record/events/site_probes.h"
#include "record/events/throttled_recorder.h"
#include "runtime/events/gc_sites.h"
#include "runtime/gc/gc_state.h"

namespace clrprobe {

struct PauseSites {
  uint64_t suspend_begin = 0;
  uint64_t suspend_end = 0;
  uint64_t restart_begin = 0;
  GcSites gc;
};

// Throws the cause and the cure if the runtime's code is not recognised.
PauseSites require_pause_sites(const Runtime& runtime);

// With `on_pause`, its profile counts induced collections by stack. Without, it weighs every pause by its
// length.
class GcRecorder : public ThrottledRecorder {
 public:
  GcRecorder(Channel& channel, StackView view, std::function<void(const GcPause&)> on_pause, bool wants_sizes,
             std::optional<double> budget);

  bool has_result(const Samples& /*samples*/) const override { return has_seen_pause_; }
  void copy_ids(KeyCopier& copy) override;
  std::optional<OwnCount> own_count() override;
  Error why_empty() const override;

 private:
  struct Request {
    uint64_t time_ns;
    bool is_to_collect;
  };

  void put_probes_in() override { probes_.attach(); }
  void take_probes_out(uint64_t /*end_ns*/) override { probes_.detach(); }
  void settle_window() override;
  double hit_cost_ns(const TrapCost& trap) const override { return probes_.hit_cost_ns(trap); }
  std::optional<uint32_t> events_so_far() const override { return channel_.target().collections_so_far(); }
  double hits_per_event() const override { return 5; }

  void on_suspend_begin(const Sample& sample);
  void on_suspend_end(const Sample& sample);
  void on_collection(const Sample& sample);
  void add_collection(GcPause& pause, const Collection& collection, bool is_induced);
  void on_restart(const Sample& sample);
  void weigh(const GcPause& pause, uint64_t end_ns);
  std::optional<HeapSizes> sizes_after(const Sample& sample);

  Channel& channel_;
  std::function<void(const GcPause&)> on_pause_;
  PauseSites sites_;
  SiteProbes probes_;
  uint64_t unix_offset_ns_ = unix_minus_monotonic_ns();
  bool has_seen_pause_ = false;
  std::optional<GcState> heap_;
  uint64_t next_sizes_ns_ = 0;
  // Several threads may ask to suspend the runtime at once, and then get their turn one by one.
  std::unordered_map<uint32_t, Request> requests_;
  std::optional<GcPause> pause_;
  bool is_paused_to_collect_ = false;
  uint64_t lost_before_pause_ = 0;
  std::optional<uint32_t> last_number_;
  std::optional<Collection> background_;
  std::optional<StackId> requester_;
  StackId inducer_ = empty_stack;  // Of this pause.
};

Kind gc_kind(StackView view, const std::function<void(const GcPause&)>& on_pause, bool wants_sizes = false);
// Time paused, by generation and reason.
Kind gc_pauses_kind(std::optional<double> budget);

}  // namespace clrprobe
