#include "base/file_descriptor.h"

#include <fcntl.h>
#include <algorithm>
#include <array>
#include <cerrno>
#include "base/resources.h"

namespace clrprobe {

FileDescriptor::FileDescriptor(int fd) : fd_(std::max(fd, -1)) {
  if (fd < 0) throw_if_exhausted(errno);
}

std::optional<std::string> FileDescriptor::read_up_to(size_t max_bytes) const {
  std::string content;
  std::array<char, 16384> chunk;
  while (content.size() < max_bytes) {
    const ssize_t count =
        TEMP_FAILURE_RETRY(read(fd_, chunk.data(), std::min(chunk.size(), max_bytes - content.size())));
    if (count < 0) return std::nullopt;
    if (count == 0) break;
    content.append(chunk.data(), count);
  }
  return content;
}

FileDescriptor FileDescriptor::duplicate() const {
  return FileDescriptor(fcntl(get(), F_DUPFD_CLOEXEC, 0));
}

}  // namespace clrprobe
