#pragma once

#include <map>
#include <memory>
#include <typeindex>
#include "base/clock.h"
#include "kernel/bpf_object.h"
#include "stacks/stack_walker.h"

namespace clrprobe {

// How often probes are checked to be in place, and the target to be there.
inline constexpr uint64_t watch_period_ns = 100 * ns_per_ms;

// What all targets and recorders share.
class Machinery {
 public:
  explicit Machinery(const BpfOptions& options) : bpf(options), walk_tables(bpf) {}

  // The one T, made from these arguments if there is none. It goes with its last holder, as a hook should.
  template <typename T, typename... Arguments>
  std::shared_ptr<T> hook(Arguments&&... arguments) {
    std::weak_ptr<void>& known = hooks_[typeid(T)];
    if (auto held = known.lock()) return std::static_pointer_cast<T>(held);
    auto made = std::make_shared<T>(std::forward<Arguments>(arguments)...);
    known = made;
    return made;
  }

  // The same for what is slow to make, and so is kept to the end.
  template <typename T, typename... Arguments>
  T& once(Arguments&&... arguments) {
    const auto made = hook<T>(std::forward<Arguments>(arguments)...);
    kept_[typeid(T)] = made;
    return *made;
  }

  // A period of looking at a target that may be doing nothing.
  uint64_t idle_period(uint64_t usual_ns) const { return is_continuous ? 10 * usual_ns : usual_ns; }

  BpfObject bpf;
  WalkTables walk_tables;
  uint64_t delivered_until_ns = 0;  // Every record sent before this has been delivered.
  bool is_continuous = false;       // See EngineOptions.

 private:
  std::map<std::type_index, std::weak_ptr<void>> hooks_;
  std::map<std::type_index, std::shared_ptr<void>> kept_;
};

}  // namespace clrprobe
