#include "profile/idle_stacks.h"

#include <algorithm>
#include <array>
#include <span>

namespace clrprobe {
namespace {

// The main loops of the framework's own threads: those whose objects are in statics, and the others.
constexpr std::array static_loops = {
    "System.Threading.PortableThreadPool.WorkerThread.",
    "System.Threading.PortableThreadPool.GateThread.",
    "System.Threading.PortableThreadPool.WaitThread.",
    "System.Threading.TimerQueue.TimerThread",
    "System.Net.TimerThread.ThreadProc",
    "System.Net.Sockets.SocketAsyncEngine.EventLoop",
};
constexpr std::array instance_loops = {
    "System.IO.FileSystemWatcher.RunningInstance.ProcessEvents",
    "System.IO.FileSystemWatcher.INotify.ProcessEvents",
    "System.Diagnostics.Tracing.CounterGroup.PollForValues",
    "Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Infrastructure.Heartbeat.TimerLoop",
    "Microsoft.Extensions.Logging.Console.ConsoleLoggerProcessor.ProcessLogQueue",
    "Microsoft.Extensions.Logging.Console.Internal.ConsoleLoggerProcessor.ProcessLogQueue",
};

bool shows_work(const Frame& frame) {
  // A stack that is cut or has unknown frames proves nothing.
  return frame.kind == FrameKind::Application || frame.kind == FrameKind::Dynamic ||
         frame.kind == FrameKind::Marker || frame.name == "System.Threading.ThreadPoolWorkQueue.Dispatch";
}

bool runs_one_of(const StackTable& table, StackId stack, std::span<const char* const> loops) {
  return std::ranges::any_of(table.frames_from_root(stack), [&](FrameId id) {
    return std::ranges::any_of(loops,
                               [&](const char* loop) { return table.frame(id).name.starts_with(loop); });
  });
}

}  // namespace

bool is_idle_stack(const StackTable& table, StackId stack) {
  bool has_managed_code = false;
  bool has_runtime_code = false;
  for (const FrameId id : table.frames_from_root(stack)) {
    const Frame& frame = table.frame(id);
    if (!frame.is_in(Stacks::Physical)) continue;
    if (shows_work(frame)) return false;
    has_managed_code |= is_managed(frame.kind);
    has_runtime_code |= frame.kind == FrameKind::Runtime || frame.module.ends_with("System.Native.so");
  }
  if (!has_managed_code) return has_runtime_code;
  return runs_one_of(table, stack, static_loops) || runs_one_of(table, stack, instance_loops);
}

bool is_idle_and_owns_nothing(const StackTable& table, StackId stack) {
  return is_idle_stack(table, stack) && !runs_one_of(table, stack, instance_loops);
}

}  // namespace clrprobe
