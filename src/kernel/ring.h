#pragma once

#include <exception>
#include <functional>
#include <memory>

#include "base/bytes.h"

struct bpf_map;
struct ring_buffer;

namespace clrprobe {

// The reading end of a BPF ring buffer.
class Ring {
 public:
  explicit Ring(const bpf_map* map);
  Ring(const Ring&) = delete;
  Ring& operator=(const Ring&) = delete;

  // Becomes readable when BPF wakes the reader.
  int descriptor() const { return descriptor_; }
  // Passes on the waiting records until there are none, or until the handler returns false.
  void drain(const std::function<bool(Bytes record)>& handler);

 private:
  static int on_record(void* self, void* data, size_t size) noexcept;

  int descriptor_;
  std::unique_ptr<ring_buffer, void (*)(ring_buffer*)> buffer_;
  const std::function<bool(Bytes)>* handler_ = nullptr;
  std::exception_ptr handler_error_;
};

}  // namespace clrprobe
