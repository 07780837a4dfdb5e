#pragma once

#include "profile/overview.h"
#include "record/recorder.h"

namespace clrprobe {

// Keeps the overview's first and last Vitals. It has no samples.
Kind vitals_kind(Overview& overview);

}  // namespace clrprobe
