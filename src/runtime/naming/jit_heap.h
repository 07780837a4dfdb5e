#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "runtime/naming/code_body.h"
#include "runtime/naming/code_ranges.h"

namespace clrprobe {

// A heap of JIT-compiled code. Its nibble map marks where each block starts (vm/nibblemapmacros.h), and
// the word before a block points at the method's header or tells the kind of stub.
class JitHeap {
 public:
  JitHeap(const RuntimeMemory& runtime, const CodeRange& range);

  std::optional<CodeBody> body_at(uint64_t address) const;
  std::vector<uint64_t> block_starts(size_t max_count) const;
  uint64_t used_end() const { return used_end_; }

 private:
  std::optional<uint64_t> block_start(uint64_t address) const;

  const RuntimeMemory& runtime_;
  CodeRange range_;
  uint64_t map_base_;
  uint64_t nibble_map_;
  uint64_t used_end_;
};

// From the runtime's StubCodeBlockKind (vm/codeman.h).
StubKind stub_kind_of(uint64_t code_block_kind);

}  // namespace clrprobe
