#include "base/text.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <locale>

namespace clrprobe {
namespace {

// The facets of the classic locale convert between UTF encodings without any locale being installed.
template <typename Unit>
const std::codecvt<Unit, char8_t, std::mbstate_t>& utf8_facet() {
  static const auto& facet =
      std::use_facet<std::codecvt<Unit, char8_t, std::mbstate_t>>(std::locale::classic());
  return facet;
}

bool alters_display(char32_t c) {
  return c < 0x20 || (c >= 0x7f && c < 0xa0) || (c >= 0x2028 && c <= 0x202e) ||
         (c >= 0x2066 && c <= 0x2069) || (c >= 0xd800 && c <= 0xdfff) || c == 0xfffe || c == 0xffff;
}

}  // namespace

std::string printable(std::string_view text) {
  if (std::ranges::all_of(text, [](char c) { return c >= 0x20 && c < 0x7f; })) return std::string(text);
  std::string result;
  while (!text.empty()) {
    const auto* first = reinterpret_cast<const char8_t*>(text.data());
    const char8_t* next = first;
    char32_t c = 0;
    char32_t* decoded_end = &c;
    std::mbstate_t state{};
    utf8_facet<char32_t>().in(state, first, first + text.size(), next, &c, &c + 1, decoded_end);
    const size_t length = decoded_end == &c ? 1 : next - first;
    if (c == '\n') {
      result += "\\n";
    } else if (!alters_display(c)) {
      result += text.substr(0, length);
    } else if (length == 1) {
      result += fmt::format("\\x{:02x}", static_cast<unsigned>(*first));
    } else {
      result += fmt::format("\\u{:04x}", static_cast<unsigned>(c));
    }
    text.remove_prefix(length);
  }
  return result;
}

std::string with_only(std::string_view text, std::string_view others, char replacement) {
  std::string result(text);
  for (char& byte : result) {
    if (!std::isalnum(static_cast<unsigned char>(byte)) && others.find(byte) == std::string_view::npos)
      byte = replacement;
  }
  return result;
}

std::string to_utf8(std::u16string_view text) {
  std::u8string result(text.size() * 3, 0);
  const char16_t* read_end = nullptr;
  char8_t* written_end = nullptr;
  std::mbstate_t state{};
  utf8_facet<char16_t>().out(state, text.data(), text.data() + text.size(), read_end, result.data(),
                             result.data() + result.size(), written_end);
  return {result.data(), written_end};
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    const size_t length = std::min(text.find(separator), text.size());
    if (length > 0) pieces.push_back(text.substr(0, length));
    text.remove_prefix(std::min(length + 1, text.size()));
  }
  return pieces;
}

std::optional<uint64_t> parse_unsigned(std::string_view text, int base) {
  uint64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc() || end != text.data() + text.size()) return std::nullopt;
  return value;
}

uint64_t number_named(std::string_view text, std::string_view name) {
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with(name) || line.find_first_of(" \t") != name.size()) continue;
    const std::string_view rest = trim(line.substr(name.size()));
    return parse_unsigned(rest.substr(0, rest.find(' '))).value_or(0);
  }
  return 0;
}

std::string_view base_name(std::string_view path) {
  return path.substr(path.rfind('/') + 1);
}

}  // namespace clrprobe
