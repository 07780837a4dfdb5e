#pragma once

#include "profile/gc_pause.h"
#include "profile/pause_statistics.h"
#include "profile/profile.h"
#include "report/files/sink.h"

namespace clrprobe {

struct HeapTrend {
  std::optional<HeapSizes> first;
  HeapSizes last;
  uint64_t largest = 0;
};

// Writes each GC pause as it comes, and then their summary.
class PauseWriter {
 public:
  PauseWriter(Sink& out, bool is_json) : out_(out), is_json_(is_json) {}

  void add(const GcPause& pause);
  void finish(const ProfileInfo& info);

 private:
  Sink& out_;
  bool is_json_;
  PauseStatistics statistics_;
  HeapTrend heap_;
};

}  // namespace clrprobe
