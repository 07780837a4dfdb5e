#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "base/quota.h"
#include "runtime/naming/code_body.h"
#include "runtime/naming/runtime_memory.h"

namespace clrprobe {

// Which of its method's compilations a body is (vm/codeversion.h).
class Tiers {
 public:
  // Before .NET 9, one of the runtime's variables leads to the table of recompiled methods.
  Tiers(const RuntimeMemory& runtime, std::vector<uint64_t> variables)
      : runtime_(runtime), variables_(std::move(variables)) {}

  // "tier 0", "tier 1", "ReadyToRun" and so on; nothing where it cannot be told.
  std::optional<std::string_view> tier_of(const CodeBody& body);
  // Whether it was compiled from IL that a profiler or an edit supplied.
  bool has_other_il(const CodeBody& body);

 private:
  std::optional<std::string_view> tier_of_first_compilation(const CodeBody& body) const;
  struct Recompilation {
    uint32_t tier;
    uint64_t il_version;
  };

  std::optional<Recompilation> recompilation(const CodeBody& body);
  uint64_t look_up_state(uint64_t table, uint64_t method) const;
  bool is_state_table(uint64_t table) const;
  uint64_t state_table();
  bool is_first_compilation(const CodeBody& body) const;

  const RuntimeMemory& runtime_;
  std::vector<uint64_t> variables_;
  uint64_t state_table_ = 0;
  Quota searches_{4, 20 * ns_per_second};
};

}  // namespace clrprobe
