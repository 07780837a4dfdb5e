#include "arch/code_shapes.h"

namespace clrprobe {

std::optional<std::vector<int64_t>> path_through_blocks(const Memory& memory, uint64_t index, int64_t blocks,
                                                        bool is_musl) {
  const auto words = memory.read<std::array<uint64_t, 2>>(index);
  if (!words) return std::nullopt;
  const auto [library, offset] = *words;
  if (library > UINT16_MAX || offset > max_thread_variable_offset) return std::nullopt;
  // An entry of the vector is two words in glibc and one in musl.
  return std::vector{blocks, static_cast<int64_t>(library * (is_musl ? 8 : 16)),
                     static_cast<int64_t>(offset)};
}

}  // namespace clrprobe
