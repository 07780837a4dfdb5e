#pragma once

#include <string>
#include <string_view>

#include "process/process.h"
#include "profile/stack_table.h"

namespace clrprobe {

// The kubelet makes a folder here for each pod before it starts it: NAMESPACE_POD_UID.
inline constexpr const char* pod_logs_folder = "/var/log/pods";

struct PodMounts {
  std::string uid;  // Empty outside Kubernetes.
  std::string container;
};

// From the text of /proc/PID/mountinfo, where the kubelet's own paths show.
PodMounts pod_mounts_in(std::string_view mounts);
// From the text of /proc/PID/cgroup; empty if no pod is named.
std::string pod_uid_in(std::string_view cgroups);
// From a pod's /etc/resolv.conf.
std::string namespace_in(std::string_view resolver);

// What the process is and where it runs. Neither its environment nor its service account is read.
Labels identify(const Process& process, const std::string& host);

}  // namespace clrprobe
