#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clrprobe {

// The kernel's functions, as /proc/kallsyms lists them.
class KernelSymbols {
 public:
  static KernelSymbols of_this_kernel();
  explicit KernelSymbols(std::string_view kallsyms);

  // The kernel gives every address as zero to a reader without CAP_SYSLOG, or under kptr_restrict=2.
  bool are_hidden() const { return symbols_.empty(); }
  std::optional<std::string_view> name_at(uint64_t address) const;

 private:
  struct Symbol {
    uint64_t address;
    uint32_t name_offset;
    uint32_t name_length;
  };

  std::vector<Symbol> symbols_;
  std::string names_;
};

}  // namespace clrprobe
