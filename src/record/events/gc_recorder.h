#pragma once

#include <optional>
#include <unordered_map>

#include "profile/pause_statistics.h"
#include "record/events/site_probes.h"
#include "runtime/events/gc_sites.h"

namespace clrprobe {

struct Collection {
  std::optional<uint32_t> number;  // GC.CollectionCount(0) once it has started.
  uint32_t generation = 0;
  bool is_background = false;
  std::string reason;
};

// From the moment the GC asks threads to stop until it lets them go.
struct GcPause {
  uint64_t start_ns = 0;
  uint64_t duration_ns = 0;
  // Those that began in it. A background collection may begin together with a young one.
  std::vector<Collection> collections;
  // With none: the background collection that needed this second pause, if one was seen to begin.
  std::optional<Collection> continues;
  // For an induced collection, from the leaf up.
  std::vector<std::string> requester;
};

struct PauseSites {
  uint64_t suspend_begin = 0;
  uint64_t suspend_end = 0;
  uint64_t restart_begin = 0;
  GcSites gc;
};

// Throws the cause and the cure if the runtime's code is not recognised.
PauseSites require_pause_sites(const Runtime& runtime);

class GcRecorder : public Recorder {
 public:
  GcRecorder(Session& session, StackView view, std::function<void(const GcPause&)> on_pause);

  void start() override { probes_.attach(); }
  void stop() override { probes_.detach(); }
  bool has_result(const Profile& /*profile*/) const override { return statistics_.count() > 0; }
  std::optional<OwnCount> own_count() override;
  Error why_empty() const override;

  const PauseStatistics& statistics() const { return statistics_; }

 private:
  struct Request {
    uint64_t time_ns;
    bool is_to_collect;
  };

  void on_suspend_begin(const Sample& sample);
  void on_suspend_end(const Sample& sample);
  void on_collection(const Sample& sample);
  void add_collection(GcPause& pause, const Collection& collection, bool is_induced);
  void on_restart(const Sample& sample);

  Session& session_;
  std::function<void(const GcPause&)> on_pause_;
  PauseSites sites_;
  SiteProbes probes_;
  PauseStatistics statistics_;
  // Several threads may ask to suspend the runtime at once, and then get their turn one by one.
  std::unordered_map<uint32_t, Request> requests_;
  std::optional<GcPause> pause_;
  bool is_paused_to_collect_ = false;
  uint64_t lost_before_pause_ = 0;
  std::optional<uint32_t> last_number_;
  std::optional<Collection> background_;
  std::optional<StackId> requester_;
};

}  // namespace clrprobe
