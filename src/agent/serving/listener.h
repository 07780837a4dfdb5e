#pragma once

#include <string>

#include "base/file_descriptor.h"

namespace clrprobe {

struct Listener {
  FileDescriptor socket;
  std::string address;  // With the port that the kernel chose for 0.
};

// "9464" is on loopback, ":9464" on every address; else "10.0.0.5:9464" or "[::1]:9464". Throws a usage Error
// for one beyond loopback, unless that is allowed.
Listener listen_at(const std::string& text, bool may_be_public);

}  // namespace clrprobe
