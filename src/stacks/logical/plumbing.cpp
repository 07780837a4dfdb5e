#include "stacks/logical/plumbing.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

namespace clrprobe {
namespace {

bool begins_with(std::string_view name, std::string_view common,
                 std::initializer_list<std::string_view> rests) {
  return name.starts_with(common) && std::ranges::any_of(rests, [&](std::string_view rest) {
           return name.substr(common.size()).starts_with(rest);
         });
}

// "System.Threading.Tasks.Task<System.Int32>.InnerInvoke" gives "InnerInvoke".
std::string_view member_of_task(std::string_view name) {
  constexpr std::string_view task = "System.Threading.Tasks.Task";
  if (!name.starts_with(task)) return "";
  size_t at = task.size();
  for (int depth = 0; at < name.size() && (depth > 0 || name[at] == '<'); ++at)
    depth += (name[at] == '<') - (name[at] == '>');
  return name.substr(at).starts_with('.') ? name.substr(at + 1) : "";
}

}  // namespace

bool is_plumbing(const Frame& frame) {
  const std::string_view name = frame.name;
  if (frame.kind == FrameKind::Stub) return name.starts_with("IL_STUB_Async");
  if (frame.kind != FrameKind::Framework) return false;
  return begins_with(name, "System.Runtime.CompilerServices.",
                     {"Async", "PoolingAsync", "RuntimeAsync", "TaskAwaiter", "ValueTaskAwaiter",
                      "Configured", "YieldAwaitable"}) ||
         begins_with(name, "System.Threading.",
                     {"ExecutionContext.Run", "ThreadPoolWorkQueue", "PortableThreadPool.",
                      "QueueUserWorkItemCallback", "ThreadPool..cctor"}) ||
         begins_with(
             name, "System.Threading.Tasks.",
             {"AwaitTaskContinuation", "ContinueWithTaskContinuation", "ContinuationTaskFrom",
              "ContinuationResultTaskFrom", "SynchronizationContextAwait", "TaskSchedulerAwait",
              "ThreadPoolTaskScheduler", "UnwrapPromise", "Sources.ManualResetValueTaskSourceCore"}) ||
         begins_with(member_of_task(name), "",
                     {"InnerInvoke", "Execute", "RunContinuations", "RunOrQueue", "Finish", "TrySet",
                      ".cctor", "AddTaskContinuation", "UnsafeSetContinuation"});
}

bool is_box_resuming(const Frame& frame) {
  const std::string& name = frame.name;
  return name.starts_with("System.Runtime.CompilerServices.") &&
         name.find("StateMachineBox<") != std::string::npos &&
         (name.ends_with(">.MoveNext") || name.ends_with(">.ExecutionContextCallback"));
}

bool resumes_machines(const Frame& frame) {
  return is_box_resuming(frame) ||
         begins_with(frame.name, "System.Threading.",
                     {"ExecutionContext.Run", "ThreadPoolWorkQueue.", "Tasks.AwaitTaskContinuation."}) ||
         member_of_task(frame.name) == "RunContinuations";
}

bool runs_task_inline(const Frame& frame) {
  return begins_with(member_of_task(frame.name), "",
                     {"InternalWait", "InternalRunSynchronously", "WrappedTryRunInline", "WaitAll"});
}

bool is_web_framework(const Frame& frame) {
  return frame.module.starts_with("Microsoft.AspNetCore") || frame.module == "Grpc.AspNetCore.Server";
}

}  // namespace clrprobe
