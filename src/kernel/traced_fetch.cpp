#include "kernel/traced_fetch.h"

#include <algorithm>

#include "arch/code_shapes.h"
#include "runtime/alloc/gc_heap.h"

namespace clrprobe {
namespace {

bool uses_musl(const Process& process) {
  return std::ranges::any_of(process.mappings(), [](const Mapping& mapping) {
    return mapping.executable && (mapping.path.find("musl") != std::string::npos) &&
           (mapping.path.ends_with("/libc.so") || mapping.path.ends_with(arch::musl_loader));
  });
}

}  // namespace

std::optional<Fetch> fetch_of(const Process& process, const ElfModule& module, const TracedValue& value) {
  Fetch fetch = Fetch::thread_pointer();
  if (value.origin == TracedValue::Origin::ThreadVariable) {
    const auto path = path_to_thread_variable(process, module.bias() + value.source, uses_musl(process));
    if (!path) return std::nullopt;
    for (size_t i = 0; i + 1 < path->size(); ++i) fetch = fetch.load((*path)[i]);
    fetch = fetch.plus(path->back());
  } else if (value.origin == TracedValue::Origin::EntryRegister) {
    fetch = Fetch::from(static_cast<Register>(value.source));
  } else if (value.origin == TracedValue::Origin::Constant) {
    fetch = Fetch::constant(0);
  } else if (value.origin != TracedValue::Origin::ThreadPointer) {
    return std::nullopt;
  }
  for (size_t i = 0; i < value.load_count; ++i) fetch = fetch.load(value.loads[i]);
  return fetch.plus(value.offset);
}

std::optional<Fetch> fetch_of_allocation_context(const Runtime& runtime) {
  const auto location = runtime.heap().thread_contexts().location;
  return location ? fetch_of(runtime.process(), runtime.module(), *location) : std::nullopt;
}

}  // namespace clrprobe
