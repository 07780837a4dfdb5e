#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clrprobe {

// "did you mean A, B or C? " for the names most like a pattern that matched none; empty if none is alike.
std::string suggest_names(std::string_view pattern, const std::vector<std::string>& names);

// The one most like the word, however unlike it is. There must be some.
std::string_view nearest_name(std::string_view word, const std::vector<std::string_view>& names);

}  // namespace clrprobe
