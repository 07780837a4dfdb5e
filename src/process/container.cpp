#include "process/container.h"

#include "base/text.h"

namespace clrprobe {

std::optional<std::string> container_id_in(std::string_view cgroups) {
  constexpr size_t id_length = 64;
  for (const std::string_view line : split(cgroups, '\n')) {
    std::optional<std::string> id;
    for (const std::string_view folder : split(line, '/')) {
      // Podman's monitor runs on the host, in a cgroup named after the container that it watches.
      if (folder.find("conmon-") != std::string_view::npos) continue;
      // systemd spells it "docker-ID.scope".
      const std::string_view unit = folder.substr(0, folder.rfind(".scope"));
      const std::string_view name = unit.substr(unit.find_last_of("-:") + 1);
      if (name.size() == id_length && name.find_first_not_of("0123456789abcdef") == std::string_view::npos) {
        id = name;
      }
    }
    if (id) return id;
  }
  return std::nullopt;
}

}  // namespace clrprobe
