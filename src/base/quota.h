#pragma once

#include <algorithm>
#include <cstdint>
#include "base/clock.h"

namespace clrprobe {

// An allowance that refills with time. It bounds the work that a damaged or forged target can cause, without
// blinding a long recording for good.
class Quota {
 public:
  // Full at first, and again after `refill_ns` of rest.
  Quota(uint64_t amount, uint64_t refill_ns)
      : amount_(static_cast<double>(amount)),
        per_ns_(amount_ / static_cast<double>(refill_ns)),
        left_(amount_) {}

  bool is_spent() const { return left() < 1; }

  // It may go into debt.
  void spend(uint64_t amount) {
    left_ = left() - static_cast<double>(amount);
    spent_ns_ = monotonic_ns();
  }

  // Spends one, if there is one.
  bool take() {
    if (is_spent()) return false;
    spend(1);
    return true;
  }

 private:
  double left() const {
    return std::min(amount_, left_ + per_ns_ * static_cast<double>(monotonic_ns() - spent_ns_));
  }

  double amount_;
  double per_ns_;
  double left_;
  uint64_t spent_ns_ = 0;
};

}  // namespace clrprobe
