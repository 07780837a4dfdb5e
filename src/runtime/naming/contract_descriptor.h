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
  // The version of the algorithm by which a part of the runtime is read: a number up to .NET 10, then "c1"
  // and so on. Empty if the runtime does not state that contract.
  std::string_view contract(std::string_view name) const;

 private:
  // By "Type.Field" and by the names of globals.
  std::map<std::string, uint64_t, std::less<>> values_;
  std::map<std::string, std::string, std::less<>> contracts_;
};

}  // namespace clrprobe
