#pragma once

#include <optional>
#include <vector>

#include "arch/unwind_rule.h"
#include "binary/elf_file.h"

namespace clrprobe {

struct Function {
  uint64_t start = 0;
  uint64_t end = 0;

  bool contains(uint64_t address) const { return address >= start && address < end; }
  auto operator<=>(const Function&) const = default;  // NOLINT(modernize-use-nullptr): it compares with 0.
};

// What .eh_frame knows, and stripping leaves: each function's bounds and how to unwind through it.
class FunctionTable {
 public:
  explicit FunctionTable(const ElfFile& file);

  std::optional<Function> function_at(uint64_t address) const;
  std::vector<Function> functions() const;
  std::optional<UnwindRule> rule_at(uint64_t address) const;

 private:
  // A row of .eh_frame_hdr's search table; both fields count from the start of that section.
  struct SearchRow {
    int32_t function;
    int32_t description;
  };

  struct Described {
    Function function;
    uint64_t description;  // The offset of its FDE in .eh_frame.
  };

  std::optional<Described> find(uint64_t address) const;

  ElfSection header_;
  ElfSection descriptions_;
  std::span<const SearchRow> rows_;
};

}  // namespace clrprobe
