#pragma once

#include <cstdint>
#include <string>

#include "base/evidence.h"
#include "base/frame.h"

namespace clrprobe {

struct CodeAddress {
  uint64_t address = 0;
  bool is_return_address = false;

  // A return address may lie past the end of its function, or on the next line; its call does not.
  uint64_t inside_instruction() const { return address - (is_return_address ? 1 : 0); }
};

struct ResolvedCode {
  Frame frame;
  bool named = false;      // False for module+offset, a token or "[unknown]".
  bool generated = false;  // Managed code or a stub, as opposed to code of an ELF file.
  bool transient = false;  // Its address may be reused, or get a name, at any time.
  bool funclet = false;    // A catch, finally or filter block of its method.
  uint64_t start = 0;      // The body, where it is known.
  uint64_t size = 0;
  uint64_t method = 0;             // The MethodDesc, if any.
  Evidence evidence;               // Of code that can be freed.
  bool may_be_freed_code = false;  // A stub, which is also what freed or half-written code looks like.
};

struct ResolvedType {
  std::string name;
  uint32_t base_size = 0;
  uint32_t component_size = 0;
  bool transient = false;
  // Runtime-async made it up, and all methods with locals of the same layout share it. It has its parent's
  // name.
  bool is_continuation = false;
};

}  // namespace clrprobe
