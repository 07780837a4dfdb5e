#pragma once

#include <cstdint>
#include <random>

#include "profile/amount.h"

namespace clrprobe {

using Random = std::mt19937;

// One error of size 1 whose sign is not known.
inline ErrorDraws random_signs(Random& random) {
  ErrorDraws signs{};
  auto bits = random();
  for (float& sign : signs) {
    sign = bits % 2 ? 1 : -1;
    bits /= 2;
  }
  return signs;
}

}  // namespace clrprobe
