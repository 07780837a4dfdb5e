#pragma once

#include <cstdint>
#include <random>

#include "profile/amount.h"

namespace clrprobe {

using Random = std::mt19937;

// One error of size 1 whose sign is not known.
inline ErrorDraws signs_from(Random::result_type bits) {
  ErrorDraws signs{};
  for (float& sign : signs) {
    sign = bits % 2 ? 1 : -1;
    bits /= 2;
  }
  return signs;
}

inline ErrorDraws random_signs(Random& random) {
  return signs_from(random());
}

}  // namespace clrprobe
