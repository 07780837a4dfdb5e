#include "process/mapping.h"

#include <algorithm>

#include "base/text.h"

namespace clrprobe {

namespace {

// A line feed is the one character that the kernel escapes here.
std::string unescaped_path(std::string_view path) {
  constexpr std::string_view escape = "\\012";
  std::string result;
  for (size_t at = 0; (at = path.find(escape)) != std::string_view::npos;
       path.remove_prefix(at + escape.size())) {
    result.append(path.substr(0, at)).push_back('\n');
  }
  return result.append(path);
}

}  // namespace

std::string_view path_from_root(std::string_view path, std::string_view root) {
  const bool is_below = root != "/" && path.starts_with(root) && path.substr(root.size()).starts_with('/');
  return is_below ? path.substr(root.size()) : path;
}

std::vector<Mapping> parse_mappings(std::string_view maps, std::string_view root) {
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
    std::string_view path = line.substr(std::min(line.find_first_not_of(' '), line.size()));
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
                        .path = std::string(path_from_root(unescaped_path(path), root))});
  }
  return mappings;
}

const Mapping* find_mapping(const std::vector<Mapping>& mappings, uint64_t address) {
  const auto it = std::ranges::upper_bound(mappings, address, {}, &Mapping::end);
  return it != mappings.end() && it->contains(address) ? &*it : nullptr;
}

}  // namespace clrprobe
