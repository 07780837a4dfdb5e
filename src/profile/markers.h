#pragma once

namespace clrprobe {

// Frames and labels that recorders make and that reports must know again.
inline constexpr const char* event_handlers_marker = "[event handlers]";
inline constexpr const char* delegate_marker = "[delegate]";
inline constexpr const char* several_roots_marker = "[several roots]";
inline constexpr const char* unexamined_marker = "[not yet examined]";
inline constexpr const char* untraced_marker = "[not traced]";

inline constexpr const char* holder_label = "held_by";
inline constexpr const char* age_label = "age_ms";

}  // namespace clrprobe
