#include "stacks/reuse.h"

#include "base/clock.h"

namespace clrprobe {

Moment ReuseWatch::now() const {
  return {monotonic_ns(), target_.collections_so_far()};
}

bool ReuseWatch::rules_out_collection(const Moment& sampled, const Moment& read) {
  if (!sampled.collections || !read.collections) return false;
  // A background collection that was under way may be the first of the two, given time to end.
  constexpr uint64_t too_short_ns = 2 * ns_per_ms;
  const uint32_t begun = *read.collections - *sampled.collections;
  return begun == 0 || (begun == 1 && read.time_ns < sampled.time_ns + too_short_ns);
}

bool ReuseWatch::is_calm_since(uint64_t time_ns) const {
  return replaced_ns_ == 0 || replaced_ns_ + ns_per_second < time_ns;
}

}  // namespace clrprobe
