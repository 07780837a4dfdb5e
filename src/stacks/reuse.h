#pragma once

#include <unordered_map>
#include "base/clock.h"
#include "kernel/target_slot.h"
#include "symbols/target.h"

namespace clrprobe {

CollectorSigns collector_signs_of(const Target& target);

// When something was sampled or read.
struct Moment {
  uint64_t time_ns = 0;
  std::optional<uint32_t> collections;  // That the target had begun.
  // How often the finalizer thread had gone to sleep. 0 if that is not known, or if it was awake at a
  // reading.
  uint32_t finalizer_naps = 0;
  bool no_background_gc = false;  // None was under way.

  // Of a Sample or a SampleRecord.
  static Moment of(const auto& sample) {
    return {sample.time_ns, sample.collections, sample.finalizer_naps,
            static_cast<bool>(sample.no_background_gc)};
  }
};

// Names are read a little after their samples. This tells whether the memory of code or of a type may have
// been freed and used again in between.
class ReuseWatch {
 public:
  // Before the first sample.
  ReuseWatch(const Target& target, uint64_t finalizer_context);

  Moment now() const;
  // It takes two collections, with a finalizer after each, to free a dynamic method or a collectible
  // assembly.
  bool rules_out_collection(const Moment& sampled, const Moment& read) const;
  // After the first of the two, an assembly's code can no longer be found, and looks like a stub.
  bool rules_out_unloading(const Moment& sampled, const Moment& read) const;
  // Before a dynamic method is freed, the finalizer of its DynamicResolver allocates a DestroyScout. The
  // finalizer thread's sleep tells less: it wakes by a timer, and from .NET 11 at every collection.
  bool rules_out_freed_dynamic_method(uint64_t sampled_finalizer_work) const;
  // Something else was found where something was known.
  void note_replacement() { replaced_ns_ = monotonic_ns(); }
  // Nothing has been seen replaced since well before that time. Then what was there before it and is there
  // after it is taken to have stayed.
  bool is_calm_since(uint64_t time_ns) const;
  // The same method was at that place before the first sample.
  bool is_older_than_samples(const ResolvedCode& code) const;

 private:
  uint32_t finalizer_naps() const;

  const Target& target_;
  uint64_t finalizer_context_;
  std::unordered_map<uint64_t, size_t> older_code_;  // By start, a hash of the method and its name.
  uint64_t replaced_ns_ = 0;
};

}  // namespace clrprobe
