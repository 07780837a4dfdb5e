#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "base/memory.h"

namespace clrprobe {

// The offsets and variables that .NET 9 and later publish for diagnostic tools. The format is in the
// runtime's docs/design/datacontracts/contract-descriptor.md.
class ContractDescriptor {
 public:
  static constexpr std::string_view symbol = "DotNetRuntimeContractDescriptor";

  static std::optional<ContractDescriptor> read(const Memory& memory, uint64_t address);

  // The field "!" is the size of the type.
  std::optional<uint32_t> offset(std::string_view type, std::string_view field) const;
  // A constant, or the address of a variable.
  std::optional<uint64_t> global(std::string_view name) const;

 private:
  // By "Type.Field" and by the names of globals.
  std::map<std::string, uint64_t, std::less<>> values_;
};

}  // namespace clrprobe
