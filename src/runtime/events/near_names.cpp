#include "runtime/events/near_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace clrprobe {
namespace {

constexpr size_t max_suggestions = 5;
constexpr size_t max_compared_length = 80;

std::string letters_of(std::string_view text) {
  std::string letters;
  for (const unsigned char c : text.substr(0, max_compared_length)) {
    if (std::isalnum(c) != 0) letters += static_cast<char>(std::tolower(c));
  }
  return letters;
}

// The fewest edits that turn `word` into some part of `name`.
size_t edits_to_part_of(std::string_view word, std::string_view name) {
  std::vector<size_t> row(name.size() + 1, 0);
  for (const char letter : word) {
    size_t diagonal = row[0]++;
    for (size_t i = 1; i < row.size(); ++i) {
      const size_t replaced = diagonal + (letter == name[i - 1] ? 0 : 1);
      diagonal = row[i];
      row[i] = std::min({replaced, row[i] + 1, row[i - 1] + 1});
    }
  }
  return std::ranges::min(row);
}

}  // namespace

std::string suggest_names(std::string_view pattern, const std::vector<std::string>& names) {
  const std::string word = letters_of(pattern);
  // Of those with as few edits, first the ones that begin as the pattern does, and then the shortest.
  std::set<std::tuple<size_t, bool, size_t, std::string_view>> ranked;
  for (const std::string& name : names) {
    const size_t edits = edits_to_part_of(word, letters_of(name));
    if (edits <= word.size() / 3)
      ranked.emplace(edits, !name.starts_with(pattern.substr(0, 2)), name.size(), name);
  }
  std::vector<std::string_view> nearest;
  for (const auto& [edits, begins_otherwise, length, name] : ranked) {
    if (nearest.size() < max_suggestions && edits <= std::get<0>(*ranked.begin()) + 1)
      nearest.push_back(name);
  }
  return nearest.empty() || word.empty() ? "" : fmt::format("did you mean {}? ", fmt::join(nearest, ", "));
}

std::string_view nearest_name(std::string_view word, const std::vector<std::string_view>& names) {
  const std::string letters = letters_of(word);
  return std::ranges::min(names, {}, [&](std::string_view name) {
    return edits_to_part_of(letters, name) + edits_to_part_of(name, letters);
  });
}

}  // namespace clrprobe
