#pragma once

#include <cmath>
#include <cstdint>

#include "profile/amount.h"

namespace clrprobe {

struct Change {
  uint32_t id = 0;  // As Row::id.
  double before = 0;
  double after = 0;
  double margin = 0;  // Of the difference.

  static Change between(const Amount& earlier, const Amount& later) {
    return Change{0, earlier.value, later.value, std::hypot(earlier.margin(), later.margin())}.rounded();
  }

  // Equal sums taken in different orders differ in their last bits.
  Change rounded() const { return {id, before, std::abs(delta()) < before * 1e-12 ? before : after, margin}; }
  double delta() const { return after - before; }
  // It lies outside its interval.
  bool is_real() const { return std::abs(delta()) > margin; }
};

}  // namespace clrprobe
