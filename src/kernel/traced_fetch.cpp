#include "kernel/traced_fetch.h"

#include <algorithm>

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
    // As __tls_get_addr does it. The thread's vector of blocks is the second word of its control block;
    // an entry is two words in glibc and one in musl.
    const auto index = process.read<std::array<uint64_t, 2>>(module.bias() + value.source);
    if (!index) return std::nullopt;
    const auto [module_id, offset] = *index;
    if (module_id > 0xffff || offset > 0xffffff) return std::nullopt;
    fetch = fetch.load(8).load(static_cast<int64_t>(module_id * (uses_musl(process) ? 8 : 16))).plus(offset);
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

}  // namespace clrprobe
