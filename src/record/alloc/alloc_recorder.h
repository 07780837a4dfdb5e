#pragma once

#include <optional>
#include <vector>

#include "kernel/fuses.h"
#include "record/alloc/routes.h"
#include "record/alloc/thread_counts.h"
#include "record/recorder.h"
#include "sampling/pace.h"

namespace clrprobe {

struct AllocOptions {
  RouteChoice route = RouteChoice::Both;
  bool takes_every_hit = false;
  std::optional<double> budget;  // See PaceTerms.
  std::optional<double> duration_seconds;
  StackView view = StackView::Cause;
  bool follows_objects = false;  // It needs their addresses, and small rows matter as much as large ones.
};

// Bytes and objects by stack and type.
class AllocRecorder : public Recorder {
 public:
  AllocRecorder(Channel& channel, const AllocOptions& options);

  void start() override;
  void stop() override;
  uint64_t on_wake_up(uint64_t now_ns) override;
  uint64_t patience_ns() const override;
  void complete_interval() override;

  void copy_ids(KeyCopier& copy) override;
  Amount total_so_far(const Samples& samples) const override;
  bool has_result(const Samples& samples) const override;
  std::optional<OwnCount> own_count() override;
  Error why_empty() const override;

 protected:
  // For a recorder that builds on this one.
  virtual void on_weighted_sample(const Sample& /*sample*/, const AllocHit& /*hit*/,
                                  const SampleKey& /*key*/) {}

  const AllocRoutes& routes() const { return routes_; }
  bool has_samples() const { return samples_ > 0; }

 private:
  void put_refills(bool are_in);
  Uprobes& probes_at(const ElfModule& module, const std::vector<FetchSite>& sites, const std::string& program,
                     const std::function<void(const Sample&, const AllocHit&)>& on_hit);
  void keep_within(const AllocOptions& options);
  Heap heap_of(const AllocHit& hit, bool is_tick) const;
  void on_allocation(const Sample& sample, const AllocHit& hit, bool is_tick);
  void add_notes();

  Channel& channel_;
  volatile AllocControl& control_;
  AllocRoutes routes_;
  StackView view_;
  AllocEstimator estimator_;
  std::optional<ThreadCounts> counts_;
  std::optional<Pace> pace_;
  Uprobes& ticks_;
  Uprobes& refills_;
  Uprobes& thread_ends_;
  std::vector<FetchSite> refill_end_sites_;
  Uprobes* refill_ends_ = nullptr;  // Where objects are followed.
  std::mutex refills_mutex_;        // Keeps those two together.
  std::optional<Fuse> fuse_;
  bool ticks_lack_sizes_ = false;
  std::unordered_map<StackId, uint64_t> last_sizes_;
  bool are_audits_rare_ = false;
  bool has_relied_on_ticks_ = false;  // In this interval.
  bool is_stopped_ = false;
  double early_bytes_ = 0;  // Of a new target before it was attached, until the first interval's end.
  double samples_ = 0;
  uint64_t next_cpu_reading_ns_ = 0;
  uint64_t target_cpu_ns_ = 0;
  // These three are as they were at the start of the interval.
  uint64_t counted_bytes_ = 0;
  uint64_t unsent_bytes_ = 0;
  double spent_ns_ = 0;
};

Kind alloc_kind(const AllocOptions& options);

// For doctor: the route that would be used.
std::string check_alloc(const Runtime& runtime);

}  // namespace clrprobe
