#pragma once

#include "base/frame.h"

namespace clrprobe {

// Which of the framework's frames are what to a logical stack, by their names.

// It only starts, resumes or completes async methods and work items.
bool is_plumbing(const Frame& frame);
// A state machine that it calls has been resumed.
bool resumes_machines(const Frame& frame);
// A method of a box that does so.
bool is_box_resuming(const Frame& frame);
// A task that runs under it runs for its caller.
bool runs_task_inline(const Frame& frame);
// The server, the middleware and the binding of ASP.NET Core and its gRPC.
bool is_web_framework(const Frame& frame);

}  // namespace clrprobe
