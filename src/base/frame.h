#pragma once

#include <cstdint>
#include <string>

namespace clrprobe {

enum class FrameKind : uint8_t {
  Application,  // A managed method outside the framework.
  Framework,    // A managed method of System.* or Microsoft.*.
  Dynamic,      // A DynamicMethod or a compiled expression.
  Stub,         // Glue that the runtime generates, IL stubs included.
  Runtime,      // Native code of the runtime, its JIT, GC and host.
  Native,
  Kernel,
  Type,    // What was allocated or thrown; always the leaf.
  Marker,  // Not code: "[cut]", "[unknown]".
};

// What names produce and profiles hold. Its strings are raw: each writer escapes them.
struct Frame {
  std::string name;
  FrameKind kind = FrameKind::Native;
  std::string module;      // Assembly or library name.
  std::string file;        // Source file, with --lines.
  uint32_t line = 0;       // 0: unknown.
  int32_t il_offset = -1;  // With --lines, where there is no PDB.

  bool operator==(const Frame&) const = default;
};

inline bool is_managed(FrameKind kind) {
  return kind == FrameKind::Application || kind == FrameKind::Framework || kind == FrameKind::Dynamic;
}

}  // namespace clrprobe
