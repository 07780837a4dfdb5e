#include "record/waits/idle_stacks.h"

#include <algorithm>
#include <array>

namespace clrprobe {
namespace {

// The main loops of the framework's own threads.
constexpr std::array idle_loops = {
    "System.Threading.PortableThreadPool.WorkerThread.",
    "System.Threading.PortableThreadPool.GateThread.",
    "System.Threading.PortableThreadPool.WaitThread.",
    "System.Threading.TimerQueue.TimerThread",
    "System.Net.TimerThread.ThreadProc",
    "System.Net.Sockets.SocketAsyncEngine.EventLoop",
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
  return std::ranges::any_of(table.frames_from_root(stack), [&](FrameId id) {
    return std::ranges::any_of(idle_loops,
                               [&](const char* loop) { return table.frame(id).name.starts_with(loop); });
  });
}

}  // namespace clrprobe
