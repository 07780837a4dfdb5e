#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace clrprobe {

// Each makes the text printable() first, so a name reads the same in every format.

// With its quotes. It holds no "<", so it is also safe inside a <script> element.
std::string json_string(std::string_view text);

// For the content or a quoted attribute of an HTML or SVG element.
std::string markup_text(std::string_view text);

// "[1,2,3]". A large report has millions of these numbers, for which fmt::join is too slow.
std::string json_numbers(const std::vector<uint32_t>& numbers);

}  // namespace clrprobe
