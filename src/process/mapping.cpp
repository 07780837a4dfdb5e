#include "process/mapping.h"

#include <algorithm>

#include "base/text.h"

namespace clrprobe {

std::vector<Mapping> parse_mappings(std::string_view maps) {
  std::vector<Mapping> mappings;
  for (std::string_view line : split(maps, '\n')) {
    const auto field = [&line](char terminator) {
      const std::string_view text = line.substr(0, line.find(terminator));
      line.remove_prefix(std::min(text.size() + 1, line.size()));
      return text;
    };
    const auto start = parse_unsigned(field('-'), 16);
    const auto end = parse_unsigned(field(' '), 16);
    const std::string_view mode = field(' ');
    const auto offset = parse_unsigned(field(' '), 16);
    const auto major = parse_unsigned(field(':'), 16);
    const auto minor = parse_unsigned(field(' '), 16);
    const auto inode = parse_unsigned(field(' '));
    if (!start || !end || mode.size() != 4 || !offset || !major || !minor || !inode) continue;

    constexpr std::string_view deleted_suffix = " (deleted)";
    std::string_view path = trim(line);
    const bool deleted = path.ends_with(deleted_suffix);
    if (deleted) path.remove_suffix(deleted_suffix.size());
    mappings.push_back({.start = *start,
                        .end = *end,
                        .file_offset = *offset,
                        .device = *major << 32 | *minor,
                        .inode = *inode,
                        .writable = mode[1] == 'w',
                        .executable = mode[2] == 'x',
                        .shared = mode[3] == 's',
                        .deleted = deleted,
                        .path = std::string(path)});
  }
  return mappings;
}

const Mapping* find_mapping(const std::vector<Mapping>& mappings, uint64_t address) {
  const auto it = std::ranges::upper_bound(mappings, address, {}, &Mapping::end);
  return it != mappings.end() && it->contains(address) ? &*it : nullptr;
}

}  // namespace clrprobe
