#pragma once

#include "record/recorder.h"
#include "runtime/runtime.h"

namespace clrprobe {

// Blocked threads, pending awaits and the thread pool, looked at again and again. It sets no probe.
// `is_alone`: no other recorder suffers while a large heap is read.
Kind waits_kind(bool is_alone);

std::string check_waits(const Runtime& runtime);

}  // namespace clrprobe
