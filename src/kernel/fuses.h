#pragma once

#include <functional>
#include <mutex>
#include <thread>
#include <vector>

#include "kernel/bpf_object.h"

namespace clrprobe {

class Fuse;

// The thread that blows fuses. BPF wakes it through a ring buffer of its own, which no sample can fill.
class FuseBox {
 public:
  explicit FuseBox(const BpfObject& bpf);
  FuseBox(const FuseBox&) = delete;
  FuseBox& operator=(const FuseBox&) = delete;
  ~FuseBox();

 private:
  friend class Fuse;

  void work();

  Ring alarms_;
  FileDescriptor ending_;
  std::mutex mutex_;
  std::vector<Fuse*> fuses_;
  std::jthread thread_;
};

// Takes costly probes out when their hits reach a limit, without the reader: that may be busy naming a first
// sample for tens of milliseconds, or waiting for a processor. Their recorder may put them back.
class Fuse {
 public:
  // The function runs on the box's thread, after the alarm of any fuse.
  Fuse(FuseBox& box, std::function<void()> take_out_if_due);
  Fuse(const Fuse&) = delete;
  Fuse& operator=(const Fuse&) = delete;
  ~Fuse();

 private:
  friend class FuseBox;

  FuseBox& box_;
  std::function<void()> take_out_if_due_;
};

}  // namespace clrprobe
