#pragma once

#include <cstdint>
#include <optional>

#include "metadata/pe_image.h"
#include "metadata/region.h"

namespace clrprobe {

// The sections of a ReadyToRun image that lead from code to a method and its lines. The format is in
// the runtime's docs/design/coreclr/botr/readytorun-format.md.
struct ReadyToRunImage {
  static std::optional<ReadyToRunImage> open(const PeImage& image);

  // From the debug information of the method that starts with this runtime function to the section's end.
  Region debug_info_of(uint32_t function_index) const;
  // The index of the hot part, if the function is a part of a method that was moved out as cold.
  std::optional<uint32_t> hot_function_of(uint32_t function_index) const;

  Region runtime_functions;
  Region debug_info;
  Region hot_cold_map;
};

// The offset of an element in a sparse array of the runtime's "native format".
std::optional<uint64_t> native_array_element(const Region& array, uint32_t index);

}  // namespace clrprobe
