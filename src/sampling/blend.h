#pragma once

#include "sampling/estimator.h"

namespace clrprobe {

// One estimate from the two routes' estimates of the same allocation.
//
// Ticks are cheap enough to watch most of it, but lock on to cycles of up to about a megabyte. Refills are
// true at that scale, but their few windows can miss a whole phase. So each is weighted by the other's mean
// squared error. A difference beyond chance is the ticks' error if it also shows where both saw the same
// bytes, and else the refills'. Only `refills` has the large and pinned heaps.
Samples blend_routes(const StackTable& table, Estimate refills, Estimate ticks);

}  // namespace clrprobe
