#include "runtime/events/gates.h"

#include <algorithm>

#include "base/text.h"
#include "runtime/events/read_only_data.h"

namespace clrprobe {
namespace {

struct GateRule {
  Gate gate;
  int first_major;
  int last_major;
  std::string_view families;
};

constexpr int any_later_major = 999;

// Which test guards an event is a property of the runtime's source, often several calls away from the event
// and kept in a variable, so the machine code does not tell reliably. An event that no rule names is behind
// the GC's gate if the GC's sink fires it, else behind the provider's. The first rule that applies counts.
constexpr GateRule gate_rules[] = {
    {Gate::None, 2, any_later_major,
     "GCSuspendEEBegin GCSuspendEEEnd GCRestartEEBegin GCRestartEEEnd GCFinalizersBegin GCFinalizersEnd "
     "IncreaseMemoryPressure DecreaseMemoryPressure ThreadCreated KnownPathProbed YieldProcessorMeasurement "
     "AllocRequest SecurityCatchCall"},
    {Gate::None, 2, 3,
     "ThreadPoolWorkerThreadStart ThreadPoolWorkerThreadStop ThreadPoolWorkerThreadWait "
     "ThreadPoolWorkerThreadAdjustmentAdjustment ThreadPoolWorkerThreadAdjustmentSample "
     "ThreadPoolWorkerThreadAdjustmentStats"},
    {Gate::None, 2, 2, "ContentionStart ContentionStop GCGenerationRange"},
    {Gate::EventLog, 2, 2, "GCStart SetGCHandle PrvSetGCHandle PinPlugAtGCTime"},
    {Gate::Collector, 2, 2, "GCAllocationTick PinObjectAtGCTime"},
    {Gate::EventLog, 2, any_later_major, "EventSource"},
};

// EVENTPIPE_TRACE_CONTEXT and LTTNG_TRACE_CONTEXT in the generated clrproviders.h, from 3.1.
struct TraceContext {
  uint64_t name;
  uint8_t level;
  uint8_t is_enabled;
  uint64_t keywords;
};

// DOTNET_TRACE_CONTEXT is the first of those, and then a pointer to the second.
constexpr uint64_t lttng_context_offset = sizeof(TraceContext);
constexpr uint64_t max_data_section_bytes = 8 << 20;

bool context_passes(const Memory& memory, uint64_t address, const EventFilter& filter, bool has_flag = true) {
  const TraceContext context = memory.read<TraceContext>(address).value_or(TraceContext());
  return (has_flag ? context.is_enabled != 0 : context.keywords != 0) &&
         (context.level == 0 || context.level >= filter.level) &&
         (filter.keywords == 0 || (context.keywords & filter.keywords) != 0);
}

// The contexts are filled in at start-up, so only memory shows them: a provider's name, and three words on a
// pointer to that same name.
std::map<std::string, uint64_t> find_provider_contexts(const Runtime& runtime) {
  std::map<uint64_t, std::string> providers;
  for (const std::string provider : {"DotNETRuntime", "DotNETRuntimePrivate"}) {
    const std::u16string name = u"Microsoft-Windows-" + std::u16string(provider.begin(), provider.end());
    const Bytes pattern(reinterpret_cast<const uint8_t*>(name.c_str()), 2 * (name.size() + 1));
    for (const uint64_t at : find_read_only(runtime.file(), pattern))
      providers[runtime.bias() + at] = provider;
  }
  std::map<std::string, uint64_t> contexts;
  for (const char* section_name : {".data", ".bss"}) {
    const ElfSection section = runtime.file().section(section_name).value_or(ElfSection());
    const uint64_t start = runtime.bias() + (section.address & ~uint64_t{7});
    const auto bytes = runtime.process().read_bytes(start, std::min(section.size, max_data_section_bytes));
    for (size_t at = 0; at < bytes.size(); at += 8) {
      const auto provider = providers.find(load<uint64_t>(bytes, at).value_or(0));
      if (provider == providers.end()) continue;
      const uint64_t lttng_context = load<uint64_t>(bytes, at + lttng_context_offset).value_or(0);
      const auto same = providers.find(runtime.process().read<uint64_t>(lttng_context).value_or(0));
      if (same != providers.end() && same->second == provider->second)
        contexts[provider->second] = start + at;
    }
  }
  return contexts;
}

}  // namespace

EventGates::EventGates(const Runtime& runtime, const GcSites& gc)
    : runtime_(runtime), gc_(gc), contexts_(find_provider_contexts(runtime)) {}

Gate EventGates::gate_of(const RuntimeEvent& event) const {
  const int major = runtime_.version().major;
  for (const GateRule& rule : gate_rules) {
    if (major >= rule.first_major && major <= rule.last_major &&
        std::ranges::count(split(rule.families, ' '), event.family()) > 0) {
      return rule.gate;
    }
  }
  // 2.1 has one switch in place of the providers' contexts, and its GC tests for few events.
  if (major == 2) return gc_.is_fired_by_sink(event) ? Gate::None : Gate::EventLog;
  if (!event_filter(event)) return Gate::EventLog;
  return gc_.is_fired_by_sink(event) ? Gate::Collector : Gate::Provider;
}

bool EventGates::has_event_log() const {
  const Process& process = runtime_.process();
  return process.environment_variable("COMPlus_EnableEventLog") == "1" ||
         (runtime_.version().major >= 6 && process.environment_variable("DOTNET_EnableEventLog") == "1");
}

bool EventGates::follows_sessions(const RuntimeEvent& event) const {
  const Gate gate = gate_of(event);
  return runtime_.version().major > 2 && !has_event_log() &&
         (gate == Gate::Provider || gate == Gate::Collector);
}

bool EventGates::is_open(const RuntimeEvent& event) const {
  const Gate gate = gate_of(event);
  if (gate == Gate::None) return true;
  if (gate == Gate::EventLog) return has_event_log();
  const Process& process = runtime_.process();
  const auto filter = event_filter(event);
  if (!filter) return false;
  if (gate == Gate::Collector) {
    if (!gc_.enabled_levels) return false;
    const uint64_t level = *gc_.enabled_levels + (event.provider == public_provider ? 0 : 4);
    return process.read<uint32_t>(level).value_or(0) >= filter->level &&
           (process.read<uint32_t>(level + 8).value_or(0) & filter->keywords) != 0;
  }
  const auto context = contexts_.find(event.provider);
  if (context == contexts_.end()) return false;
  // 3.1 never sets EventPipe's is_enabled.
  if (context_passes(process, context->second, *filter, runtime_.version().major > 3)) return true;
  const auto lttng_context = process.read<uint64_t>(context->second + lttng_context_offset);
  return lttng_context && context_passes(process, *lttng_context, *filter);
}

}  // namespace clrprobe
