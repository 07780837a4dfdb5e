#pragma once

#include <cstdint>
#include <span>
#include <string_view>

namespace clrprobe {

struct ManifestRow {
  std::string_view family;
  uint64_t keywords;
  uint8_t level;
  // "Name:type" words in the order of the arguments. Those after a word "V2" exist from that version on.
  std::string_view fields;
};

std::span<const ManifestRow> manifest_of(std::string_view provider);

}  // namespace clrprobe
