#pragma once

#include <cstdint>
#include <map>
#include <optional>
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
  Type,      // What was allocated or thrown; always the leaf.
  Marker,    // Not code: "[cut]", "[unknown]".
  Endpoint,  // The root of a request's stack: "[GET /orders/{id}]".
};

// A physical stack is the thread's. A logical one has the methods that await in place of the task plumbing.
enum class Stacks : uint8_t { Physical, Logical };

// What names produce and profiles hold. Its strings are raw: each writer escapes them.
struct Frame {
  std::string name;
  FrameKind kind = FrameKind::Native;
  std::string module;      // Assembly or library name.
  std::string file;        // Source file.
  uint32_t line = 0;       // 0: unknown.
  int32_t il_offset = -1;  // With --lines, where there is no PDB.

  bool is_inferred = false;        // It was inlined, by what the IL allows.
  std::optional<Stacks> only_in;   // A recording's stacks hold the frames of both views.
  std::optional<bool> marked_own;  // Where more is known than its kind tells; see mark_own_code().

  // The user's, and not a package's or the framework's.
  bool is_own() const { return marked_own.value_or(kind == FrameKind::Application); }
  bool is_in(Stacks view) const { return only_in.value_or(view) == view; }
  bool operator==(const Frame&) const = default;
};

struct AssemblyFacts {
  bool is_own = false;
  bool has_pdb = false;
};

using Assemblies = std::map<std::string, AssemblyFacts, std::less<>>;

inline bool is_managed(FrameKind kind) {
  return kind == FrameKind::Application || kind == FrameKind::Framework || kind == FrameKind::Dynamic;
}

}  // namespace clrprobe
