#pragma once

#include <optional>
#include <span>

#include "runtime/events/site.h"
#include "runtime/runtime.h"

namespace clrprobe {

// Runs once for each ExceptionThrown, ahead of its gate. Its fields are the exception's
// type and then its message. Nothing if the code is not recognised.
std::optional<EventSite> find_throw_site(const Runtime& runtime, const EventCatalogue& catalogue);

// Where every throw is seen, a rethrow too, with the exception's type as the first field.
struct ThrowCounter {
  // It is null until the exception has been thrown once, and `throw e;` clears it again.
  static constexpr size_t stack_trace_field = 1;

  EventSite site;
  SiteField message;  // It may be added to the site's fields.
  // Set if the site also runs for other reasons: the return addresses that mean a throw whatever the flags.
  std::vector<uint64_t> dispatchers;

  // `values` are those of the site's fields.
  bool is_throw(std::span<const uint64_t> values) const;
};

std::optional<ThrowCounter> find_throw_counter(const Runtime& runtime, const EventCatalogue& catalogue);

// The address of the runtime's own 32-bit count of exceptions, which .NET Core 2.1 does not keep.
std::optional<uint64_t> find_exception_count(const Runtime& runtime);

}  // namespace clrprobe
