#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace clrprobe {

using Json = nlohmann::ordered_json;

// On one line, or indented. Its strings are made printable(), so that a name reads the same in every format.
std::string json_text(Json value, int indent = -1);

}  // namespace clrprobe
