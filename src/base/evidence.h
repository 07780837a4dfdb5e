#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>
#include "base/memory.h"

namespace clrprobe {

struct KnownWord {
  uint64_t address = 0;
  uint64_t value = 0;

  auto operator<=>(const KnownWord&) const = default;  // NOLINT(modernize-use-nullptr): it misreads the 0.
};

// Words of the target that keep their values for as long as something that can be freed is there, and that
// whatever takes its place would change.
using Evidence = std::vector<KnownWord>;
inline constexpr size_t max_evidence_words = 16;

inline KnownWord word_at(const Memory& memory, uint64_t address) {
  return {address, memory.read<uint64_t>(address).value_or(0)};
}

inline bool holds(const Evidence& evidence, const Memory& memory) {
  return std::ranges::all_of(
      evidence, [&](const KnownWord& word) { return memory.read<uint64_t>(word.address) == word.value; });
}

}  // namespace clrprobe
