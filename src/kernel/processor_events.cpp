#include "kernel/processor_events.h"

#include <bpf/libbpf.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include "kernel/kernel_support.h"

namespace clrprobe {

int ProcessorEvents::open(perf_event_attr attributes, int program, uint64_t cookie) {
  attributes.size = sizeof attributes;
  attributes.disabled = 1;
  std::vector<FileDescriptor> events;
  std::vector<FileDescriptor> links;
  for (int processor = 0; processor < libbpf_num_possible_cpus(); ++processor) {
    FileDescriptor event(
        static_cast<int>(syscall(SYS_perf_event_open, &attributes, -1, processor, -1, PERF_FLAG_FD_CLOEXEC)));
    const bool is_offline = !event && errno == ENODEV;
    if (is_offline) continue;
    if (!event || !links.emplace_back(link_to_perf_event(program, event, cookie))) return errno;
    events.push_back(std::move(event));
  }
  for (const FileDescriptor& event : events) {
    if (ioctl(event.get(), PERF_EVENT_IOC_ENABLE, 0) != 0) return errno;
  }
  events_ = std::move(events);
  links_ = std::move(links);
  return is_open() ? 0 : ENODEV;
}

uint64_t ProcessorEvents::close() {
  for (const FileDescriptor& event : events_) ioctl(event.get(), PERF_EVENT_IOC_DISABLE, 0);
  uint64_t total = 0;
  for (const FileDescriptor& event : events_) {
    if (uint64_t count = 0; read(event.get(), &count, sizeof count) == sizeof count) total += count;
  }
  links_.clear();
  events_.clear();
  return total;
}

}  // namespace clrprobe
