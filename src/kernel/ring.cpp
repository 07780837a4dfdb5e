#include "kernel/ring.h"

#include <bpf/libbpf.h>

#include <utility>

#include "kernel/kernel_support.h"

namespace clrprobe {

Ring::Ring(const bpf_map* map)
    : descriptor_(bpf_map__fd(map)),
      buffer_(ring_buffer__new(descriptor_, on_record, this, nullptr), ring_buffer__free) {
  if (!buffer_) throw kernel_refusal("cannot map the BPF ring buffer", errno);
}

int Ring::on_record(void* self, void* data, size_t size) noexcept {
  auto& ring = *static_cast<Ring*>(self);
  try {
    return (*ring.handler_)({static_cast<const uint8_t*>(data), size}) ? 0 : -EINTR;
  } catch (...) {
    ring.handler_error_ = std::current_exception();
    return -EINTR;
  }
}

void Ring::drain(const std::function<bool(Bytes)>& handler) {
  handler_ = &handler;
  ring_buffer__consume(buffer_.get());
  if (handler_error_) std::rethrow_exception(std::exchange(handler_error_, nullptr));
}

}  // namespace clrprobe
