#pragma once

#include <stdexcept>
#include <string>

namespace clrprobe {

// Out of descriptors or memory. It is not an Error, so that no code takes it for a fact about the target and
// goes on.
class Exhausted : public std::runtime_error {
 public:
  explicit Exhausted(int error_number);

  std::string next_step() const;

 private:
  int error_number_;
};

void throw_if_exhausted(int error_number);

// For a library call that hides these causes behind others.
void require_spare_descriptors(size_t count);
void require_spare_memory(size_t bytes);

// Probes and libraries take a descriptor each, and the usual soft limit is 1,024.
void raise_descriptor_limit();
// For a program that we start, which may rely on the lower one.
void restore_descriptor_limit();

}  // namespace clrprobe
