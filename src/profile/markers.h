#pragma once

namespace clrprobe {

// Frames and labels that recorders make and that reports must know again.
inline constexpr const char* event_handlers_marker = "[event handlers]";
inline constexpr const char* delegate_marker = "[delegate]";
inline constexpr const char* several_roots_marker = "[several roots]";
inline constexpr const char* unexamined_marker = "[not yet examined]";
inline constexpr const char* untraced_marker = "[not traced]";
inline constexpr const char* unseen_marker = "[unseen]";

// Why a logical stack ends.
inline constexpr const char* unawaited_marker = "[not awaited]";
inline constexpr const char* blocked_awaiter_marker = "[awaited by a blocked thread]";
inline constexpr const char* callback_awaiter_marker = "[awaited by a callback]";
inline constexpr const char* collectible_awaiter_marker = "[awaited by collectible code]";
inline constexpr const char* completed_task_marker = "[task has completed]";
inline constexpr const char* unread_awaiters_marker = "[awaiters not read]";

inline constexpr const char* holder_label = "held_by";
inline constexpr const char* age_label = "age_ms";
inline constexpr const char* rethrow_label = "rethrow";
inline constexpr const char* message_label = "message";

inline constexpr const char* rethrows_figure = "rethrows";
inline constexpr const char* with_idle_figure = "with_idle";
inline constexpr const char* jit_time_figure = "jit_ns";
inline constexpr const char* cpu_time_figure = "process_cpu_ns";

}  // namespace clrprobe
