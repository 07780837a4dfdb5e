#pragma once

#include "symbols/target.h"

namespace clrprobe {

// When something was sampled or read.
struct Moment {
  uint64_t time_ns = 0;
  std::optional<uint32_t> collections;  // That the target had begun.
};

// Names are read a little after their samples. This tells whether the memory of code or of a type may have
// been freed and used again in between.
class ReuseWatch {
 public:
  explicit ReuseWatch(const Target& target);

  Moment now() const;
  // It takes two collections, with a finalizer after each, to free a dynamic method or a collectible
  // assembly.
  static bool rules_out_collection(const Moment& sampled, const Moment& read);
  // Only the finalizer thread frees them, and in many programs it seldom runs.
  bool has_finalizer_slept_since(uint64_t time_ns) const;

  // Something else was found where something was known.
  void note_replacement() { replaced_ns_ = now().time_ns; }
  // Nothing has been seen replaced since well before that time. Then what was there before it and is there
  // after it is taken to have stayed.
  bool is_calm_since(uint64_t time_ns) const;

 private:
  // How often it has gone to sleep; empty while it is awake.
  std::string finalizer_naps() const;

  const Target& target_;
  pid_t finalizer_ = 0;  // 0 on runtimes that do not name it.
  mutable std::string naps_;
  mutable uint64_t naps_since_ns_ = 0;
  uint64_t replaced_ns_ = 0;
};

}  // namespace clrprobe
