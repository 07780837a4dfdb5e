#include "sampling/shutter.h"

#include <algorithm>
#include <utility>

namespace clrprobe {
namespace {

// A burst that costs this long's budget is taken whole.
constexpr double saved_up_ns = 8e9;
// Gaps are short at first, since most storms are.
constexpr double shortest_rest_ns = 150e6;
constexpr double longest_rest_ns = 1e9;
constexpr double rests_in_storm = 8;
// The debt of a reader that was late is not worth a longer blindness.
constexpr double longest_debt_ns = 20e9;
constexpr uint64_t least_hits_in_window = 16;
// Putting breakpoints in and out copies pages of the target's and flushes its TLB.
constexpr double window_cost_ns = 60'000;

}  // namespace

Shutter::Shutter(double budget, double hit_ns, volatile HitMeter& meter, uint32_t seed)
    : budget_(budget), hit_ns_(hit_ns), meter_(meter), random_(seed), savings_ns_(budget * saved_up_ns) {
  meter_.closed_ns = 1;
  meter_.take_until = 1;
}

void Shutter::keep_accounts(uint64_t now_ns) {
  const HitMeter now{.hits = meter_.hits, .sampling_ns = meter_.sampling_ns};
  const HitMeter before = std::exchange(reviewed_, now);
  const auto sampling_ns = static_cast<double>(now.sampling_ns - before.sampling_ns);
  const double loss_ns = hit_ns_ * static_cast<double>(now.hits - before.hits) + sampling_ns;
  const double elapsed_ns = reviewed_ns_ == 0 ? 0 : static_cast<double>(now_ns - reviewed_ns_);
  reviewed_ns_ = now_ns;
  spent_ns_ += loss_ns;
  savings_ns_ = std::clamp(savings_ns_ + budget_ * elapsed_ns - loss_ns, -budget_ * longest_debt_ns,
                           budget_ * saved_up_ns);
  if (const uint64_t taken_until = std::min<uint64_t>(now.hits, uint64_t{meter_.take_until});
      taken_until > before.hits) {
    const auto taken = static_cast<double>(taken_until - before.hits);
    sample_ns_ += (sampling_ns / taken - sample_ns_) * taken / (taken + 100);
  }
}

void Shutter::allow_hits() {
  meter_.take_until =
      reviewed_.hits + static_cast<uint64_t>(std::max(savings_ns_, 0.0) / (hit_ns_ + sample_ns_)) + 1;
}

void Shutter::open(uint64_t now_ns) {
  keep_accounts(now_ns);
  allow_hits();
  meter_.take_until = std::max<uint64_t>(uint64_t{meter_.take_until}, meter_.hits + least_hits_in_window);
  meter_.closed_ns = 0;
  opened_ns_ = now_ns;
  rest_ns_ = 0;
}

uint64_t Shutter::review_window(uint64_t now_ns) {
  const uint64_t allowed = meter_.take_until;
  keep_accounts(now_ns);
  if (meter_.closed_ns != 0) return meter_.closed_ns;
  allow_hits();
  // With nothing saved, each review would otherwise let one more through.
  if (savings_ns_ <= 0) meter_.take_until = allowed;
  return 0;
}

uint64_t Shutter::review_gap(uint64_t now_ns) {
  keep_accounts(now_ns);
  const uint64_t closed_ns = meter_.closed_ns;
  if (rest_ns_ == 0) {
    if (storm_start_ns_ == 0 ||
        static_cast<double>(closed_ns) > static_cast<double>(opened_ns_) + saved_up_ns)
      storm_start_ns_ = closed_ns;
    rest_ns_ = std::uniform_real_distribution(0.5, 1.5)(random_) *
               std::clamp(static_cast<double>(closed_ns - storm_start_ns_) / rests_in_storm, shortest_rest_ns,
                          longest_rest_ns);
    savings_ns_ -= window_cost_ns;
    spent_ns_ += window_cost_ns;
  }
  return now_ns + static_cast<uint64_t>(std::max(rest_ns_ - savings_ns_ / budget_, 0.0));
}

uint64_t Shutter::turned_away() const {
  return meter_.hits - std::min(uint64_t{meter_.hits}, uint64_t{meter_.take_until});
}

}  // namespace clrprobe
