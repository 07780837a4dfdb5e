#include "process/overlay.h"

#include <algorithm>
#include "base/text.h"

namespace clrprobe {
namespace {

// A space is written as \040.
std::string without_octal_escapes(std::string_view text) {
  std::string plain;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto code = text[i] == '\\' ? parse_unsigned(text.substr(i + 1, 3), 8) : std::nullopt;
    plain += code ? static_cast<char>(*code) : text[i];
    if (code) i += 3;
  }
  return plain;
}

std::string without_last_slash(std::string path) {
  if (path.ends_with('/')) path.pop_back();
  return path;
}

}  // namespace

std::vector<std::string> lower_layer_paths(std::string_view mountinfo, std::string_view path) {
  constexpr size_t root_field = 3;
  constexpr size_t mount_point_field = 4;
  std::vector<std::string> paths;
  size_t longest_match = 0;
  for (const std::string_view line : split(mountinfo, '\n')) {
    const std::vector<std::string_view> fields = split(line, ' ');
    const auto separator = std::ranges::find(fields, "-");
    if (fields.size() <= mount_point_field || fields.end() - separator < 2) continue;
    const std::string mount_point = without_last_slash(without_octal_escapes(fields[mount_point_field]));
    const bool holds_path = path == mount_point || path.starts_with(mount_point + '/');
    if (!holds_path || mount_point.size() < longest_match) continue;
    longest_match = mount_point.size();
    paths.clear();
    if (separator[1] != "overlay") continue;
    const std::string inside =
        without_last_slash(without_octal_escapes(fields[root_field])).append(path.substr(mount_point.size()));
    for (const std::string_view option : split(fields.back(), ',')) {
      if (!option.starts_with("lowerdir")) continue;
      for (const std::string_view layer : split(option.substr(option.find('=') + 1), ':'))
        paths.push_back(without_octal_escapes(layer) + inside);
    }
  }
  return paths;
}

}  // namespace clrprobe
