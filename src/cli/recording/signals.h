#pragma once

#include "base/file_descriptor.h"
#include "process/child.h"

namespace clrprobe {

// The signals that end a recording, taken by a descriptor from now on.
class Signals {
 public:
  explicit Signals(bool has_child);

  int descriptor() const { return descriptor_.get(); }
  // Passes the pending ones on to a program that we started; true if one of them ends the recording.
  bool take(Child* child) const;

 private:
  FileDescriptor descriptor_;
};

}  // namespace clrprobe
