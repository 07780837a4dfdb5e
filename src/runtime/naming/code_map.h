#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "runtime/naming/code_body.h"
#include "runtime/naming/code_ranges.h"
#include "runtime/naming/precompiled_code.h"

namespace clrprobe {

// From an address to the method whose code holds it, by the structures that the runtime's own stack
// walker uses. They change as the target runs, so only code that is never freed is remembered.
class CodeMap {
 public:
  CodeMap(const RuntimeMemory& runtime, uint64_t ranges_root)
      : runtime_(runtime), ranges_root_(ranges_root), precompiled_(runtime) {}

  // Nothing outside the runtime's ranges. A gap inside them gives a body with neither method nor stub.
  std::optional<CodeBody> body_at(uint64_t address);
  // Where bodies and blocks of stubs start: at most about half a million.
  std::vector<uint64_t> starts();
  // Those of methods in the ranges that are wanted, with only `start` and `method`.
  std::vector<CodeBody> methods(size_t max_count, bool (*is_wanted)(const CodeRange&));
  std::vector<CodeRange> ranges() const { return list_code_ranges(runtime_, ranges_root_); }
  bool has_ranges() const { return !ranges().empty(); }

 private:
  std::optional<CodeBody> body_in(const CodeRange& range, uint64_t address);

  const RuntimeMemory& runtime_;
  uint64_t ranges_root_;
  PrecompiledCode precompiled_;
  std::map<uint64_t, CodeBody> lasting_;  // By the end of the part that was asked for.
};

}  // namespace clrprobe
