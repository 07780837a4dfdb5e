#pragma once

#include "runtime/naming/code_body.h"
#include "stacks/logical/async_table.h"
#include "stacks/logical/async_types.h"

namespace clrprobe {

struct AsyncMethod {
  AnchorKind kind = ANCHOR_NONE;
  bool is_machine = false;    // MoveNext of an async method or iterator.
  uint16_t field = NO_FIELD;  // See Anchor.
  uint64_t desc = 0;
  uint64_t type = 0;
  uint32_t rid = 0;
};

// Finds the methods whose frames chains begin at, and teaches BPF those and the types.
class AsyncCode {
 public:
  AsyncCode(Symbolizer& symbolizer, std::span<AsyncSet> sets, uint32_t target)
      : symbolizer_(symbolizer), types_(symbolizer), table_(sets, target) {}

  // What the code that exists now tells, so that first samples have chains too. It takes up to half a second.
  void teach_all();
  // Of the body that holds the address. BPF knows it afterwards.
  std::optional<Anchor> anchor_at(uint64_t address);
  // Not for a method that can be freed.
  AsyncMethod method_at(uint64_t method_desc);

  AsyncTypes& types() { return types_; }
  AsyncTable& table() { return table_; }

 private:
  AsyncMethod read_async_method(uint64_t method_desc);
  std::optional<Anchor> read_anchor(const CodeBody& body, const AsyncMethod& method);

  Symbolizer& symbolizer_;
  AsyncTypes types_;
  AsyncTable table_;
  std::unordered_map<uint64_t, AsyncMethod> methods_;
  std::unordered_map<uint64_t, std::optional<Anchor>> anchors_;  // By the start of the body.
};

}  // namespace clrprobe
