#pragma once

#include <optional>

#include "runtime/events/site.h"
#include "runtime/runtime.h"

namespace clrprobe {

// Runs once for each throw and rethrow, ahead of the gate of ExceptionThrown. Its fields are the exception's
// type and then its message. Nothing if the code is not recognised.
std::optional<EventSite> find_throw_site(const Runtime& runtime, const EventCatalogue& catalogue);

}  // namespace clrprobe
