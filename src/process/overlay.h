#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace clrprobe {

// From the text of /proc/PID/mountinfo: where the lower layers may keep the file that the process sees at
// this path, topmost first. Empty unless the path lies on an overlay mount.
std::vector<std::string> lower_layer_paths(std::string_view mountinfo, std::string_view path);

}  // namespace clrprobe
