#pragma once

#include "tracing/alloc/estimator.h"

namespace clrprobe {

// One estimate from the two routes' estimates of the same allocation.
//
// Ticks are cheap enough to watch nearly all of it, but lock on to cycles of up to about a megabyte.
// Refills are true at that scale, but are watched in short windows that a longer cycle makes noisy. So each
// is weighted by the other's mean squared error, where the ticks' includes whatever bias the refills prove.
// Only `refills` has the large and pinned heaps.
Profile::Samples blend_routes(const Profile& profile, Estimate refills, Estimate ticks);

}  // namespace clrprobe
