#include "report/escape.h"

#include <fmt/core.h>

#include <charconv>

#include <nlohmann/json.hpp>
#include "base/text.h"

namespace clrprobe {

std::string json_string(std::string_view text) {
  std::string result = nlohmann::json(printable(text)).dump();
  for (size_t at = 0; (at = result.find('<', at)) != std::string::npos;) result.replace(at, 1, "\\u003c");
  return result;
}

std::string json_numbers(const std::vector<uint32_t>& numbers) {
  constexpr size_t longest_with_comma = 11;
  std::string result(numbers.size() * longest_with_comma + 2, '[');
  char* end = result.data() + 1;
  for (const uint32_t number : numbers) {
    end = std::to_chars(end, end + longest_with_comma, number).ptr;
    *end++ = ',';
  }
  result.resize(end - result.data() - (numbers.empty() ? 0 : 1));
  result += ']';
  return result;
}

std::string markup_text(std::string_view text) {
  std::string result;
  for (const char c : printable(text)) {
    if (std::string_view("<>&\"'").find(c) == std::string_view::npos) {
      result += c;
    } else {
      result += fmt::format("&#{};", static_cast<int>(c));
    }
  }
  return result;
}

}  // namespace clrprobe
