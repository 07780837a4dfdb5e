#include "runtime/entry_points.h"

#include "runtime/events/read_only_data.h"

namespace clrprobe {
namespace {

std::optional<Function> function_beside_name(const CodeIndex& code, const std::string& name,
                                             int64_t distance) {
  for (const uint64_t text : find_read_only(code.file(), as_bytes({name.c_str(), name.size() + 1}))) {
    for (const uint64_t entry : code.pointers_to(text)) {
      const uint64_t address = code.pointer_at(entry + distance).value_or(0);
      if (const auto function = code.function_at(address); function && function->start == address)
        return function;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Function> find_qcall(const CodeIndex& code, const std::string& name) {
  return code.once(function_beside_name, name, 8);
}

std::optional<Function> find_fcall(const CodeIndex& code, const std::string& name) {
  return code.once(function_beside_name, name, -8);
}

}  // namespace clrprobe
