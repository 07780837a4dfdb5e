#include "agent/identity.h"

#include <algorithm>
#include <filesystem>

#include "base/text.h"
#include "process/container.h"
#include "profile/markers.h"

namespace clrprobe {
namespace {

constexpr size_t max_label_length = 253;

// A static pod has a hash for its UID.
bool is_pod_uid(std::string_view text) {
  return (text.size() == 36 || text.size() == 32) &&
         text.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
}

void set_label(Labels& labels, const char* name, std::string_view value) {
  if (!value.empty()) labels[name] = printable(value.substr(0, max_label_length));
}

bool name_pod_by_kubelet(const std::string& uid, Labels& labels) {
  std::error_code error;
  for (std::filesystem::directory_iterator entry(pod_logs_folder, error), end; entry != end;
       entry.increment(error)) {
    const auto parts = split(base_name(entry->path().native()), '_');
    if (parts.size() != 3 || parts[2] != uid) continue;
    set_label(labels, namespace_label, parts[0]);
    set_label(labels, pod_label, parts[1]);
    return true;
  }
  return false;
}

void name_pod_by_its_files(const Process& process, Labels& labels) {
  constexpr size_t max_file_bytes = 4096;
  const auto text_of = [&](const char* path) {
    return process.open_file(path).read_up_to(max_file_bytes).value_or("");
  };
  set_label(labels, namespace_label, namespace_in(text_of("/etc/resolv.conf")));
  // On the host's network, a pod has the node's name.
  if (const std::string name(trim(text_of("/etc/hostname"))); name != labels[host_label])
    set_label(labels, pod_label, name);
}

}  // namespace

PodMounts pod_mounts_in(std::string_view mounts) {
  constexpr size_t root_field = 3;
  PodMounts found;
  for (const std::string_view line : split(mounts, '\n')) {
    const auto fields = split(line, ' ');
    if (fields.size() <= root_field) continue;
    // ".../pods/UID/etc-hosts", and ".../pods/UID/containers/NAME/HASH" for the termination log.
    const auto path = split(fields[root_field], '/');
    const auto uid = std::ranges::find_if(path, is_pod_uid);
    const auto rest = path.end() - uid;
    if (rest == 4 && uid[1] == "containers") return {std::string(*uid), std::string(uid[2])};
    if (rest == 2 && uid[1] == "etc-hosts") found.uid = *uid;
  }
  return found;
}

std::string pod_uid_in(std::string_view cgroups) {
  for (const std::string_view line : split(cgroups, '\n')) {
    for (const std::string_view folder : split(line, '/')) {
      // "podUID", or as systemd spells it, "kubepods-burstable-podUID.slice" with underscores.
      const std::string_view unit = folder.substr(0, folder.find(".slice"));
      const size_t start = unit.rfind("pod");
      if (start == std::string_view::npos) continue;
      std::string uid = with_only(unit.substr(start + 3), "", '-');
      if (is_pod_uid(uid)) return uid;
    }
  }
  return "";
}

std::string namespace_in(std::string_view resolver) {
  for (const std::string_view line : split(resolver, '\n')) {
    const auto words = split(line, ' ');
    if (words.size() < 2 || words[0] != "search") continue;
    const auto parts = split(words[1], '.');
    if (parts.size() > 2 && parts[1] == "svc") return std::string(parts[0]);
  }
  return "";
}

Labels identify(const Process& process, const std::string& host) {
  Labels labels{{pid_label, std::to_string(process.pid())}};
  set_label(labels, service_label, process.program_name());
  set_label(labels, host_label, host);
  const std::string cgroups = process.read_proc_file("cgroup");
  const auto id = container_id_in(cgroups);
  if (!id) return labels;
  set_label(labels, container_id_label, *id);
  set_label(labels, container_label, id->substr(0, short_container_id_length));

  const PodMounts mounts = pod_mounts_in(process.read_proc_file("mountinfo"));
  set_label(labels, container_label, mounts.container);
  // A process can change its mounts more easily than its group.
  std::string uid = pod_uid_in(cgroups);
  if (uid.empty()) uid = mounts.uid;
  if (!uid.empty() && !name_pod_by_kubelet(uid, labels)) name_pod_by_its_files(process, labels);
  return labels;
}

}  // namespace clrprobe
