#pragma once

#include <string>
#include <string_view>

namespace clrprobe {

// The same expression in RE2's syntax. RE2's own POSIX mode differs from regcomp's in brackets, in escapes
// and in counts past 1,000. It holds for texts of up to `longest_text` bytes, in which a higher bound than
// that is none. Throws std::invalid_argument with the fault.
std::string posix_regex_for_re2(std::string_view pattern, size_t longest_text);

}  // namespace clrprobe
