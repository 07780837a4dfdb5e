#pragma once

#include <string>

namespace clrprobe {

// A file with one line. It is read again for each use, since Kubernetes changes a mounted secret in place.
class SecretFile {
 public:
  // Throws if it cannot be used. No message holds any of its content.
  SecretFile(std::string flag, std::string path);

  // The last good one, while the file is being replaced.
  const std::string& value();

 private:
  std::string read() const;

  std::string flag_;
  std::string path_;
  std::string value_;
};

}  // namespace clrprobe
