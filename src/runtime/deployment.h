#pragma once

#include <string_view>

namespace clrprobe {

class Runtime;

// How the program was shipped: "framework-dependent", "self-contained", "single-file", "self-extracting" or
// "custom host". It is told from paths, and is for display only: no probe depends on it.
std::string_view deployment_of(const Runtime& runtime);
std::string_view deployment_from_paths(std::string_view runtime_path, std::string_view executable_path);

// "glibc" or "musl".
std::string_view c_library_of(const Runtime& runtime);

}  // namespace clrprobe
