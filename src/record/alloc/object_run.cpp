#include "record/alloc/object_run.h"

#include <utility>

namespace clrprobe {

std::vector<RunObjects> read_object_run(const Sample& sample, TypeCache& types) {
  std::vector<RunObjects> run;
  uint64_t handle = 0;
  CachedType type;
  for (uint64_t offset = 0; offset < sample.data.size();) {
    const uint64_t method_table = load<uint64_t>(sample.data, offset).value_or(0);
    if (method_table != std::exchange(handle, method_table)) type = types.at(handle, sample);
    const uint64_t length = load<uint32_t>(sample.data, offset + 8).value_or(0);
    const uint64_t size = (type.base_size + length * type.component_size + 7) / 8 * 8;
    offset += size;
    if (!type.known || size == 0 || offset > sample.data.size()) return {};
    if (run.empty() || run.back().type != type.frame || run.back().size != static_cast<double>(size))
      run.push_back({type.frame, static_cast<double>(size)});
    run.back().count += 1;
  }
  return run;
}

}  // namespace clrprobe
