#pragma once

#include <string>
#include <string_view>

namespace clrprobe {

// Each makes the text printable() first, so a name reads the same in every format.

// With its quotes. It holds no "<", so it is also safe inside a <script> element.
std::string json_string(std::string_view text);

// For the content or a quoted attribute of an HTML or SVG element.
std::string markup_text(std::string_view text);

}  // namespace clrprobe
