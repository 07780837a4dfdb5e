#include "kernel/fuses.h"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>
#include <system_error>

#include "kernel/skeleton.h"

namespace clrprobe {

FuseBox::FuseBox(const BpfObject& bpf)
    : alarms_(bpf.skeleton().maps.fuse_alarms), ending_(eventfd(0, EFD_CLOEXEC)) {
  if (!ending_) throw system_error("cannot wait for events", errno);
  try {
    thread_ = std::jthread([this] { work(); });
  } catch (const std::system_error&) {
    // No thread can be had, so only the reader takes probes out.
    thread_ = {};
  }
}

FuseBox::~FuseBox() {
  eventfd_write(ending_.get(), 1);
}

void FuseBox::work() {
  ask_to_run_at_once();
  std::array<pollfd, 2> waits{{{alarms_.descriptor(), POLLIN}, {ending_.get(), POLLIN}}};
  while (waits[1].revents == 0) {
    poll(waits.data(), waits.size(), -1);
    alarms_.drain([](Bytes) { return true; });
    const std::lock_guard lock(mutex_);
    for (const Fuse* fuse : fuses_) {
      try {
        fuse->take_out_if_due_();
      } catch (const std::exception&) {
        // The reader will try the same, and can report it.
        continue;
      }
    }
  }
}

Fuse::Fuse(FuseBox& box, std::function<void()> take_out_if_due)
    : box_(box), take_out_if_due_(std::move(take_out_if_due)) {
  const std::lock_guard lock(box_.mutex_);
  box_.fuses_.push_back(this);
}

Fuse::~Fuse() {
  const std::lock_guard lock(box_.mutex_);
  std::erase(box_.fuses_, this);
}

}  // namespace clrprobe
