#pragma once

#include <cstdint>
#include <optional>

#include "runtime/naming/code_body.h"
#include "runtime/naming/layout.h"

namespace clrprobe {

// The IL offset that an instruction was compiled from, by the table that the JIT always leaves for
// debuggers (vm/debuginfostore.cpp). Nothing for code that stands for no one statement.
std::optional<uint32_t> il_offset_at(const RuntimeLayout& layout, const CodeBody& body, uint64_t address);
// The IL of the whole statement around that offset; all of the method where there is none.
struct IlSpan {
  uint32_t begin = 0;
  uint32_t end = UINT32_MAX;

  bool contains(uint32_t offset) const { return offset >= begin && offset < end; }
};
IlSpan il_statement_at(const RuntimeLayout& layout, const CodeBody& body, uint64_t address);

}  // namespace clrprobe
