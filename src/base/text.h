#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace clrprobe {

// Valid UTF-8 on one line: controls, bidirectional overrides and invalid bytes become \n, \x1b, \u202e.
// Applying it twice changes nothing more.
std::string printable(std::string_view text);

// Each byte that is not an ASCII letter, a digit or one of `others` is replaced.
std::string with_only(std::string_view text, std::string_view others, char replacement);

std::string to_utf8(std::u16string_view text);

std::string_view trim(std::string_view text);

// Leaves out empty pieces.
std::vector<std::string_view> split(std::string_view text, char separator);

// The whole text must be the number.
std::optional<uint64_t> parse_unsigned(std::string_view text, int base = 10);

std::string_view base_name(std::string_view path);
// From the first line that reads "NAME NUMBER ...", as in /proc/meminfo; 0 if there is none.
uint64_t number_named(std::string_view text, std::string_view name);

}  // namespace clrprobe
