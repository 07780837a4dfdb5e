#include "symbols/kernel_symbols.h"

#include <fcntl.h>

#include <algorithm>

#include "base/file_descriptor.h"
#include "base/text.h"

namespace clrprobe {

KernelSymbols KernelSymbols::of_this_kernel() {
  constexpr size_t max_bytes = 128 << 20;
  const FileDescriptor file(open("/proc/kallsyms", O_RDONLY | O_CLOEXEC));
  return KernelSymbols(file.read_up_to(max_bytes).value_or(""));
}

// A line is "ffffffffc0a01230 t ext4_read_folio.cold\t[ext4]".
KernelSymbols::KernelSymbols(std::string_view kallsyms) {
  constexpr size_t address_digits = 16;
  constexpr size_t name_column = address_digits + 3;
  for (const std::string_view line : split(kallsyms, '\n')) {
    if (line.size() <= name_column ||
        std::string_view("tTwW").find(line[address_digits + 1]) == std::string::npos)
      continue;
    const uint64_t address = parse_unsigned(line.substr(0, address_digits), 16).value_or(0);
    std::string_view name = line.substr(name_column);
    name = name.substr(0, name.find_first_of(".\t"));
    // __pfx_ marks the padding before a function.
    if (address == 0 || name.empty() || name.starts_with("__pfx_")) continue;
    symbols_.push_back({address, static_cast<uint32_t>(names_.size()), static_cast<uint32_t>(name.size())});
    names_ += name;
  }
  std::ranges::stable_sort(symbols_, {}, &Symbol::address);
  symbols_.shrink_to_fit();
  names_.shrink_to_fit();
}

std::optional<std::string_view> KernelSymbols::name_at(uint64_t address) const {
  // The list gives no sizes. Code far past a symbol was loaded after the list was read.
  constexpr uint64_t max_function_bytes = 64 << 10;
  const auto after = std::ranges::upper_bound(symbols_, address, {}, &Symbol::address);
  if (after == symbols_.begin()) return std::nullopt;
  const Symbol& symbol = *std::prev(after);
  if (address - symbol.address >= max_function_bytes) return std::nullopt;
  return std::string_view(names_).substr(symbol.name_offset, symbol.name_length);
}

}  // namespace clrprobe
