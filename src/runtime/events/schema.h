#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "runtime/events/catalogue.h"

namespace clrprobe {

enum class FieldType : uint8_t {
  U8,
  U16,
  U32,
  U64,
  I32,
  Boolean,
  Identifier,  // 64 bits that read best in hexadecimal.
  Flags,       // 32 bits that read best in hexadecimal.
  Double,
  Utf16,  // This and the next are passed as pointers.
  Guid,
  // Not in any manifest: what a site ahead of a gate has in place of a type's name, and of an AllocationKind.
  TypeHandle,
  Generation,
};

struct EventField {
  std::string_view name;
  FieldType type = FieldType::U32;
};

// What a tracing session must ask for to be sent an event.
struct EventFilter {
  uint64_t keywords = 0;
  uint8_t level = 0;
};

// The arguments of FireEtXplat<Event> in order, up to the first array. Empty for an unknown event.
std::vector<EventField> event_fields(const RuntimeEvent& event);

// Nothing for an event that clrprobe does not know.
std::optional<EventFilter> event_filter(const RuntimeEvent& event);

// "Induced" for GCStart's Reason 1; empty where the field is no enumeration or the value has no name.
std::string_view enumerator_name(std::string_view family, std::string_view field, uint64_t value);

}  // namespace clrprobe
