#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "profile/profile.h"

namespace clrprobe {

enum class Unit : uint8_t { Size, Nanoseconds, Count };

// The words and units of one kind of profile.
struct KindTraits {
  std::string_view name;  // The command that records it.
  std::string_view title;
  Unit unit;
  std::string_view value_heading;
  std::string_view count_heading;  // Empty where the value is itself the count.
  std::string_view pprof_value_type;
  std::string_view pprof_count_type;
};

// In the order of ProfileKind.
inline constexpr std::array<KindTraits, 11> kind_traits{{
    {"alloc", "Allocations", Unit::Size, "bytes", "objects", "alloc_space", "alloc_objects"},
    {"exceptions", "Exceptions", Unit::Count, "throws", "", "exceptions", ""},
    {"locks", "Lock waits", Unit::Nanoseconds, "waited", "waits", "delay", "contentions"},
    {"cpu", "CPU time", Unit::Nanoseconds, "time", "samples", "cpu", "samples"},
    {"offcpu", "Time off the CPU", Unit::Nanoseconds, "blocked", "waits", "off_cpu", "waits"},
    {"calls", "Calls", Unit::Count, "calls", "", "calls", ""},
    {"events", "Stack counts", Unit::Count, "count", "", "events", ""},
    {"heap", "Heap", Unit::Size, "bytes", "objects", "inuse_space", "inuse_objects"},
    {"leaks", "Surviving allocations", Unit::Size, "alive", "objects", "inuse_space", "inuse_objects"},
    {"waits", "Waits", Unit::Nanoseconds, "waited", "waiting", "waited", "waiting"},
    {"gc", "GC pauses", Unit::Nanoseconds, "paused", "pauses", "gc_pause", "pauses"},
}};

// In the order of FrameKind, Heap and Unit.
inline constexpr std::array<std::string_view, 10> frame_kind_names{
    "application", "framework", "dynamic", "stub",   "runtime",
    "native",      "kernel",    "type",    "marker", "endpoint"};
inline constexpr std::array<std::string_view, 3> heap_names{"normal", "large", "pinned"};
inline constexpr std::array<std::string_view, 3> unit_names{"bytes", "nanoseconds", "count"};

inline const KindTraits& traits_of(ProfileKind kind) {
  return kind_traits.at(static_cast<size_t>(kind));
}
// What the value measures, as pprof names it.
inline std::string_view value_type_of(const ProfileInfo& info) {
  return info.sample_type.empty() ? traits_of(info.kind).pprof_value_type
                                  : std::string_view(info.sample_type);
}
inline std::string_view name_of(FrameKind kind) {
  return frame_kind_names.at(static_cast<size_t>(kind));
}
// What a frame is coloured by: its kind, but with the user's code and packages apart.
inline std::string_view sort_of(const Frame& frame) {
  if (frame.is_own()) return name_of(FrameKind::Application);
  return frame.kind == FrameKind::Application ? "package" : name_of(frame.kind);
}

inline std::string_view name_of(Heap heap) {
  return heap_names.at(static_cast<size_t>(heap));
}
inline std::string_view name_of(Unit unit) {
  return unit_names.at(static_cast<size_t>(unit));
}

template <typename Enum, size_t Size>
std::optional<Enum> enum_named(const std::array<std::string_view, Size>& names, std::string_view name) {
  for (size_t i = 0; i < Size; ++i) {
    if (names[i] == name) return static_cast<Enum>(i);
  }
  return std::nullopt;
}

inline std::optional<ProfileKind> profile_kind_named(std::string_view name) {
  for (size_t i = 0; i < kind_traits.size(); ++i) {
    if (kind_traits[i].name == name) return static_cast<ProfileKind>(i);
  }
  return std::nullopt;
}

// The fields of Quality, under the names that pprof comments and JSON give them.
inline constexpr std::array<std::pair<std::string_view, uint64_t Quality::*>, 6> quality_fields{{
    {"samples", &Quality::samples},
    {"lost_samples", &Quality::lost_samples},
    {"cut_stacks", &Quality::cut_stacks},
    {"incomplete_stacks", &Quality::broken_stacks},
    {"frames", &Quality::frames},
    {"unnamed_frames", &Quality::unnamed_frames},
}};

}  // namespace clrprobe
