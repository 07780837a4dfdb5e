#include "symbols/target.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "runtime/events/gc_sites.h"
#include "runtime/naming/managed_state.h"

namespace clrprobe {
namespace {

// How long after its start a process may still turn out to be .NET: by an exec, or by its host loading the
// runtime.
constexpr uint64_t patience_for_exec_ns = 1 * ns_per_second;
constexpr uint64_t patience_for_host_ns = 10 * ns_per_second;

bool has_dotnet_host(const Process& process) {
  return std::ranges::any_of(
      process.mappings(), [](const Mapping& mapping) { return base_name(mapping.path) == "libhostfxr.so"; });
}

// A stripped runtime before .NET 5 has neither.
bool can_show_its_start(const Runtime& runtime) {
  const RuntimeAnchors anchors = RuntimeAnchors::of(runtime);
  return anchors.dac_table || anchors.contract_descriptor;
}

// The runtime loads System.String after it has set up its heap, and before it runs any managed code.
bool has_started(const Runtime& runtime) {
  std::string failure;
  return ManagedState::open(runtime.process(), RuntimeAnchors::of(runtime), failure) != nullptr;
}

}  // namespace

Target::Target(pid_t pid, const TargetOptions& options) : process_(std::make_unique<Process>(pid)) {
  wait_for_runtime(options);
  if (!runtime_ && options.needs_runtime) Runtime::refuse(*process_);
  if (options.on_runtime_up) options.on_runtime_up();
  symbolizer_ = std::make_unique<Symbolizer>(*process_, runtime_.get(), options.names);
  if (runtime_) collection_counters_ = find_collection_counters(*runtime_);
}

std::optional<uint32_t> Target::collections_so_far() const {
  const auto first = process_->read<uint32_t>(collection_counters_[0]);
  return first == 0U ? process_->read<uint32_t>(collection_counters_[1]).value_or(0) : first;
}

void Target::wait_for_runtime(const TargetOptions& options) {
  const pid_t pid = process_->pid();
  const uint64_t born_unix_ns = process_->start_unix_ns();
  for (;; std::this_thread::sleep_for(std::chrono::milliseconds(2))) {
    if (process_->has_exited()) {
      throw Error(fmt::format("process {} exited before a .NET runtime was up in it", pid),
                  "trace the .NET program itself, not a script or launcher that starts it as a child");
    }
    if (process_->memory_is_gone()) {
      runtime_.reset();
      process_->follow_exec();
    }
    if (!runtime_) runtime_ = Runtime::find(*process_, options.names.debug_files);
    if (runtime_ && has_started(*runtime_)) return;

    const uint64_t age_ns = std::max(clock_ns(CLOCK_REALTIME), born_unix_ns) - born_unix_ns;
    const bool is_ours = options.on_runtime_up && options.needs_runtime;
    const bool is_coming = runtime_ ? can_show_its_start(*runtime_) : has_dotnet_host(*process_);
    if (age_ns > (is_coming ? patience_for_host_ns : patience_for_exec_ns)) {
      if (!is_ours || runtime_) return;
      if (const auto other = Runtime::other_dotnet(*process_)) throw Error(*other);
      std::this_thread::sleep_for(std::chrono::milliseconds(10));
    }
    if (options.while_waiting) options.while_waiting();
  }
}

}  // namespace clrprobe
