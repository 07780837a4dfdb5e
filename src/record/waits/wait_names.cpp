#include "record/waits/wait_names.h"

#include <algorithm>
#include <array>

#include "profile/wait_rows.h"

namespace clrprobe {
namespace {

struct KnownWait {
  std::string_view begins;
  std::string_view holds;
  std::string_view call;

  bool matches(std::string_view name) const {
    return name.starts_with(begins) && name.find(holds) != std::string_view::npos;
  }
};

constexpr std::array<KnownWait, 20> blocking_calls{{
    {"System.Threading.Tasks.Task", ".get_Result", "Task.Result"},
    {"System.Threading.Tasks.Task", ".GetResultCore", "Task.Result"},
    {"System.Threading.Tasks.ValueTask", ".get_Result", "Task.Result"},
    {"System.Runtime.CompilerServices.", "Awaiter", "Task.GetAwaiter().GetResult"},
    {"System.Threading.Tasks.Task.WaitAll", "", "Task.WaitAll"},
    {"System.Threading.Tasks.Task.WaitAny", "", "Task.WaitAny"},
    {"System.Threading.Tasks.Task.Wait", "", "Task.Wait"},
    // The JIT has inlined the call that tells which.
    {"System.Threading.Tasks.Task.InternalWait", "", "Task.Result"},
    {"System.Threading.SemaphoreSlim.", "", "SemaphoreSlim.Wait"},
    {"System.Threading.ManualResetEventSlim.", "", "ManualResetEventSlim.Wait"},
    {"System.Threading.ReaderWriterLockSlim.", "", "ReaderWriterLockSlim"},
    {"System.Threading.Monitor.Wait", "", "Monitor.Wait"},
    {"System.Threading.Condition.Wait", "", "Monitor.Wait"},
    {"System.Threading.Lock.TryEnterSlow", "", lock_wait},
    {"System.Threading.Thread.Sleep", "", "Thread.Sleep"},
    {"System.Threading.Thread.Join", "", "Thread.Join"},
    {"System.Threading.WaitHandle.", "", "WaitHandle.Wait"},
    {"System.Collections.Concurrent.BlockingCollection", "", "BlockingCollection"},
    {"System.Net.Sockets.", "", "socket I/O"},
    {"System.IO.", "", "file I/O"},
}};

constexpr std::array<KnownWait, 11> awaited_things{{
    {"System.Threading.SemaphoreSlim.", "", semaphore_await},
    {"System.Threading.Tasks.Task.DelayPromise", "", "Task.Delay"},
    {"System.Threading.Tasks.Task.WhenAll", "", "Task.WhenAll"},
    {"System.Threading.Tasks.Task.TwoTaskWhenAny", "", "Task.WhenAny"},
    {"System.Threading.Tasks.TaskFactory.CompleteOnInvoke", "", "Task.WhenAny"},
    {"System.Threading.Tasks.Task.CancellationPromise", "", "Task.WaitAsync"},
    {"System.Threading.Tasks.UnwrapPromise", "", "Task.Run"},
    {"System.Threading.Tasks.Task", "", "a task"},
    {"System.Net.Sockets.", "", "socket I/O"},
    {"System.Threading.Channels.", "", "a channel"},
    {"System.IO.Pipelines.", "", "a pipe"},
}};

// "System.Net.Http.HttpClient.SendAsync<T>" gives "HttpClient.SendAsync".
std::string type_and_member(const std::string& name) {
  std::string plain;
  int depth = 0;
  for (const char c : name) {
    depth += c == '<';
    if (depth == 0) plain += c;
    depth -= c == '>' && depth > 0;
  }
  const size_t member = plain.rfind('.');
  return member == std::string::npos || member == 0 ? plain : plain.substr(plain.rfind('.', member - 1) + 1);
}

// From the outermost in: the frames of that view under the innermost of the application's.
std::vector<const Frame*> library_frames(const StackTable& table, StackId stack, Stacks view) {
  std::vector<const Frame*> frames;
  for (; stack != empty_stack; stack = table.caller(stack)) {
    const Frame& frame = table.frame(table.leaf(stack));
    if (frame.kind == FrameKind::Application) break;
    if (frame.is_in(view)) frames.push_back(&frame);
  }
  std::ranges::reverse(frames);
  return frames;
}

}  // namespace

std::string blocking_call_of(const StackTable& table, StackId stack, bool is_in_monitor) {
  const auto frames = library_frames(table, stack, Stacks::Physical);
  for (const Frame* frame : frames) {
    for (const KnownWait& known : blocking_calls) {
      if (known.matches(frame->name)) return std::string(known.call);
    }
  }
  if (is_in_monitor) return std::string(lock_wait);
  const auto last_managed = std::find_if(frames.rbegin(), frames.rend(),
                                         [](const Frame* frame) { return is_managed(frame->kind); });
  if (std::any_of(frames.rbegin(), last_managed,
                  [](const Frame* frame) { return frame->kind == FrameKind::Runtime; }))
    return std::string(runtime_wait);
  const auto named = std::ranges::find_if(frames, [](const Frame* frame) {
    return frame->kind == FrameKind::Framework || frame->kind == FrameKind::Native;
  });
  return named == frames.end() ? "[unknown]" : type_and_member((*named)->name);
}

std::string awaited_call_of(const StackTable& table, StackId stack, const std::string& awaited_type) {
  const auto frames = library_frames(table, stack, Stacks::Logical);
  const auto method =
      std::ranges::find_if(frames, [](const Frame* frame) { return is_managed(frame->kind); });
  const bool is_own = std::ranges::any_of(table.frames_from_root(stack), [&](FrameId id) {
    return table.frame(id).kind == FrameKind::Application;
  });
  const std::string& name = is_own && method != frames.end() ? (*method)->name : awaited_type;
  const auto* const known =
      std::ranges::find_if(awaited_things, [&](const KnownWait& each) { return each.matches(name); });
  return known != awaited_things.end() ? std::string(known->call) : type_and_member(name);
}

bool waits_for_shutdown(const StackTable& table, StackId stack) {
  return std::ranges::any_of(table.frames_from_root(stack), [&](FrameId id) {
    return table.frame(id).name.starts_with(
        "Microsoft.Extensions.Hosting.HostingAbstractionsHostExtensions.");
  });
}

}  // namespace clrprobe
