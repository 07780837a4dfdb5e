#include "stacks/reuse.h"

#include <fmt/format.h>

#include <utility>

#include "base/clock.h"

namespace clrprobe {

ReuseWatch::ReuseWatch(const Target& target) : target_(target) {
  // It is the first thread after the GC's own.
  constexpr size_t max_looks = 256;
  if (!target.has_runtime()) return;
  const std::vector<pid_t> threads = target.process().thread_ids();
  for (size_t i = 0; i < std::min(threads.size(), max_looks) && finalizer_ == 0; ++i) {
    if (target.process().thread_name(threads[i]) == ".NET Finalizer") finalizer_ = threads[i];
  }
  has_finalizer_slept_since(0);
}

std::string ReuseWatch::finalizer_naps() const {
  const std::string status = target_.process().read_proc_file(fmt::format("task/{}/status", finalizer_));
  return std::string(
      status_field(status, "State").starts_with('S') ? status_field(status, "voluntary_ctxt_switches") : "");
}

bool ReuseWatch::has_finalizer_slept_since(uint64_t time_ns) const {
  if (finalizer_ == 0) return false;
  const std::string naps = finalizer_naps();
  if (naps.empty() || std::exchange(naps_, naps) != naps) naps_since_ns_ = monotonic_ns();
  return naps_since_ns_ < time_ns;
}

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
