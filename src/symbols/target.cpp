#include "symbols/target.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include <csignal>
#include <utility>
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

// The loader maps a file as data first, and its code a moment later.
bool has_library(const Process& process, std::string_view name) {
  return std::ranges::any_of(process.mappings(), [&](const Mapping& mapping) {
    return mapping.executable && base_name(mapping.path) == name;
  });
}

bool lacks_system_native(const Runtime& runtime) {
  return runtime.version().major >= 11 && !runtime.is_single_file() &&
         !has_library(runtime.process(), "libSystem.Native.so");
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

Target::Target(pid_t pid, TargetOptions options)
    : options_(std::move(options)), process_(std::make_unique<Process>(pid)) {}

bool Target::is_ready() {
  if (symbolizer_) return true;
  if (!is_done_starting()) return false;
  if (!runtime_ && options_.needs_runtime) Runtime::refuse(*process_);
  is_stopped_by_us_ = options_.is_held && kill(process_->pid(), SIGSTOP) == 0;
  symbolizer_ = std::make_unique<Symbolizer>(*process_, runtime_.get(), options_.names);
  if (runtime_) collection_counters_ = find_collection_counters(*runtime_);
  if (runtime_) finalizer_thread_ = runtime_->finalizer_thread();
  return true;
}

void Target::wait_until_ready() {
  while (!is_ready()) std::this_thread::sleep_for(std::chrono::nanoseconds(rest_ns()));
}

void Target::release() {
  if (std::exchange(is_stopped_by_us_, false)) kill(process_->pid(), SIGCONT);
}

bool Target::has_mapped_main_assembly() const {
  const std::string name = process_->program_name() + ".dll";
  return std::ranges::any_of(process_->mappings(),
                             [&](const Mapping& mapping) { return base_name(mapping.path) == name; });
}

uint64_t Target::rest_ns() const {
  return (age_ns() < patience_for_exec_ns ? 2 : 12) * ns_per_ms;
}

uint64_t Target::age_ns() const {
  const uint64_t born_unix_ns = process_->start_unix_ns();
  return std::max(clock_ns(CLOCK_REALTIME), born_unix_ns) - born_unix_ns;
}

std::optional<uint32_t> Target::collections_so_far() const {
  const auto first = process_->read<uint32_t>(collection_counters_[0]);
  return first == 0U ? process_->read<uint32_t>(collection_counters_[1]).value_or(0) : first;
}

bool Target::is_done_starting() {
  if (process_->has_exited()) {
    throw Error(fmt::format("process {} exited before a .NET runtime was up in it", process_->pid()),
                "trace the .NET program itself, not a script or launcher that starts it as a child; or add "
                "--children");
  }
  if (process_->memory_is_gone()) {
    runtime_.reset();
    process_->follow_exec();
  }
  if (!runtime_) runtime_ = Runtime::find(*process_, options_.names.debug_files);
  if (runtime_ && has_started(*runtime_))
    return !options_.needs_system_native || age_ns() > patience_for_host_ns ||
           !lacks_system_native(*runtime_);

  const bool is_coming = runtime_ ? can_show_its_start(*runtime_) : has_library(*process_, "libhostfxr.so");
  if (age_ns() <= (is_coming ? patience_for_host_ns : patience_for_exec_ns)) return false;
  if (!options_.waits_for_runtime || runtime_) return true;
  if (const auto other = Runtime::other_dotnet(*process_)) throw Error(*other);
  return false;
}

}  // namespace clrprobe
