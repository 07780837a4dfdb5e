#include "base/resources.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <vector>
#include "base/file_descriptor.h"

namespace clrprobe {
namespace {

rlimit descriptor_limit() {
  rlimit limit{};
  getrlimit(RLIMIT_NOFILE, &limit);
  return limit;
}

const rlimit& inherited_descriptor_limit() {
  static const rlimit limit = descriptor_limit();
  return limit;
}

std::string what_ran_out(int error_number) {
  if (error_number == ENOMEM) return "out of memory";
  if (error_number == ENFILE) return "out of file descriptors: the machine has none left";
  return fmt::format("out of file descriptors: clrprobe may open only {}", descriptor_limit().rlim_cur);
}

}  // namespace

Exhausted::Exhausted(int error_number)
    : std::runtime_error(what_ran_out(error_number)), error_number_(error_number) {}

std::string Exhausted::next_step() const {
  if (error_number_ == ENOMEM) return "give clrprobe more memory: see `ulimit -v`, or its container's limit";
  return error_number_ == ENFILE ? "raise the sysctl fs.file-max"
                                 : "raise the hard limit: `ulimit -n`, or --ulimit nofile for a container";
}

void throw_if_exhausted(int error_number) {
  if (error_number == EMFILE || error_number == ENFILE || error_number == ENOMEM)
    throw Exhausted(error_number);
}

void require_spare_descriptors(size_t count) {
  std::vector<FileDescriptor> taken(count);
  for (FileDescriptor& each : taken) each = FileDescriptor(open("/", O_PATH | O_CLOEXEC));
}

void require_spare_memory(size_t bytes) {
  void* taken = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (taken == MAP_FAILED) throw Exhausted(ENOMEM);
  munmap(taken, bytes);
}

void raise_descriptor_limit() {
  const rlim_t most = inherited_descriptor_limit().rlim_max;
  const rlimit raised{most, most};
  setrlimit(RLIMIT_NOFILE, &raised);
}

void restore_descriptor_limit() {
  setrlimit(RLIMIT_NOFILE, &inherited_descriptor_limit());
}

}  // namespace clrprobe
