#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "runtime/naming/code_map.h"
#include "runtime/naming/managed_modules.h"
#include "runtime/naming/runtime_memory.h"
#include "runtime/naming/tiers.h"

namespace clrprobe {

class Runtime;

// The ways into a runtime's memory. Either of the two addresses may be missing.
struct RuntimeAnchors {
  int major = 0;
  uint64_t load_base = 0;
  std::optional<uint64_t> dac_table;  // g_dacTable: the addresses of the runtime's variables, for debuggers.
  std::optional<uint64_t> contract_descriptor;

  static RuntimeAnchors of(const Runtime& runtime);
};

// The addresses of the first variables in inc/dacvars.h. The code ranges have always come first.
std::vector<uint64_t> dac_variables(const RuntimeMemory& runtime, const RuntimeAnchors& anchors);

// A runtime whose structures have been found to be laid out as we read them.
class ManagedState {
 public:
  // Reads System.String and System.Object as a test. Null, with the reason, if they do not come out so;
  // as they do not in a runtime that has yet to load them.
  static std::unique_ptr<ManagedState> open(const Memory& memory, const RuntimeAnchors& anchors,
                                            std::string& failure) {
    return open(memory, anchors, RuntimeLayout::of_version(anchors.major), failure);
  }
  static std::unique_ptr<ManagedState> open(const Memory& memory, const RuntimeAnchors& anchors,
                                            const RuntimeLayout& expected, std::string& failure);
  // The same, of the process itself. Throws the reason.
  static std::unique_ptr<ManagedState> require(const Runtime& runtime);
  ManagedState(const RuntimeMemory& memory, uint64_t ranges_root, std::vector<uint64_t> variables)
      : runtime(memory), code(runtime, ranges_root), modules(runtime), tiers(runtime, std::move(variables)) {}
  ManagedState(const ManagedState&) = delete;
  ManagedState& operator=(const ManagedState&) = delete;

  const RuntimeMemory runtime;
  CodeMap code;
  ManagedModules modules;
  Tiers tiers;
  uint64_t core_library = 0;  // Its Module.
  uint64_t string_table = 0;

 private:
  bool is_system_type(uint64_t type_handle, const std::string& name);
  bool passes_self_test(uint64_t string_type);
};

}  // namespace clrprobe
