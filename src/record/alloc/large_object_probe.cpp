#include "record/alloc/large_object_probe.h"

#include <algorithm>

#include "base/clock.h"

namespace clrprobe {

void LargeObjectProbe::review(uint64_t now_ns) {
  constexpr double hits_per_second = 500;
  constexpr uint64_t rest_ns = 5 * ns_per_second;
  const uint64_t hits = control_.large_probe_hits;
  const double seconds = static_cast<double>(now_ns - std::exchange(reviewed_ns_, now_ns)) / ns_per_second;
  hits_allowed_ = std::min(hits_allowed_ + seconds * hits_per_second, hits_per_second) -
                  static_cast<double>(hits - std::exchange(reviewed_hits_, hits));
  if (hits_allowed_ < 0) {
    control_.large_has_probe = 0;
    probes_.detach();
    back_ns_ = now_ns + rest_ns;
    hits_allowed_ = 0;
  } else if (now_ns >= back_ns_) {
    probes_.attach();
    control_.large_has_probe = 1;
  }
}

}  // namespace clrprobe
