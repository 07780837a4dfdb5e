#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace clrprobe {

// As `docker ps` shortens it.
inline constexpr size_t short_container_id_length = 12;

// From the text of /proc/PID/cgroup. Docker, containerd, CRI-O and Podman all name a container's cgroup after
// its id of 64 hexadecimal digits. Of nested containers it gives the innermost.
std::optional<std::string> container_id_in(std::string_view cgroups);

}  // namespace clrprobe
