#pragma once

#include <unistd.h>

#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace clrprobe {

class FileDescriptor {
 public:
  FileDescriptor() = default;
  // Takes what a system call returned. A failure for want of descriptors or memory throws Exhausted.
  explicit FileDescriptor(int fd);
  FileDescriptor(FileDescriptor&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  FileDescriptor& operator=(FileDescriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~FileDescriptor() {
    if (fd_ >= 0) close(fd_);
  }

  FileDescriptor duplicate() const;
  int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }

  // From the current position to the end, or the first max_bytes of that. Empty optional on an error.
  std::optional<std::string> read_up_to(size_t max_bytes) const;

 private:
  int fd_ = -1;
};

}  // namespace clrprobe
