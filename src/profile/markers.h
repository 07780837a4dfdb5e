#pragma once

namespace clrprobe {

// Frames and labels that recorders make and that reports must know again.
inline constexpr const char* event_handlers_marker = "[event handlers]";
inline constexpr const char* delegate_marker = "[delegate]";
inline constexpr const char* several_roots_marker = "[several roots]";
inline constexpr const char* stack_root_prefix = "[stack of ";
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
// Where a process runs, as the agent tells it.
inline constexpr const char* service_label = "service";
inline constexpr const char* host_label = "host";
inline constexpr const char* container_label = "container";
inline constexpr const char* container_id_label = "container_id";
inline constexpr const char* pod_label = "pod";
inline constexpr const char* namespace_label = "namespace";
inline constexpr const char* runtime_label = "runtime";
// A bar of the page's timeline: its start in Unix seconds and its length, as in "1798609200+60".
inline constexpr const char* time_label = "time";

inline constexpr const char* rethrows_figure = "rethrows";
inline constexpr const char* with_idle_figure = "with_idle";
inline constexpr const char* hosts_figure = "hosts";
inline constexpr const char* files_figure = "files";
inline constexpr const char* followed_figure = "followed_ns";
inline constexpr const char* jit_time_figure = "jit_ns";
inline constexpr const char* cpu_time_figure = "process_cpu_ns";

}  // namespace clrprobe
