#pragma once

#include <optional>
#include <string>
#include "binary/code_index.h"

namespace clrprobe {

// The native functions that managed code calls are listed by name, even in a stripped runtime.

// In vm/qcallentrypoints.cpp, and in a single-file app for the System.Native library too.
std::optional<Function> find_qcall(const CodeIndex& code, const std::string& name);
// In vm/ecalllist.h, from .NET Core 3.0.
std::optional<Function> find_fcall(const CodeIndex& code, const std::string& name);

}  // namespace clrprobe
