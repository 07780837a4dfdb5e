#include "runtime/naming/managed_state.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/naming/contract_descriptor.h"
#include "runtime/naming/type_system.h"
#include "runtime/runtime.h"
#include "runtime/withheld.h"

namespace clrprobe {

std::vector<uint64_t> dac_variables(const RuntimeMemory& runtime, const RuntimeAnchors& anchors) {
  constexpr size_t slot_count = 128;
  const uint64_t table = anchors.dac_table.value_or(0);
  if (!runtime.layout.dac_slots_are_rvas) return runtime.array<uint64_t>(table, slot_count);
  std::vector<uint64_t> addresses;
  for (const uint32_t rva : runtime.array<uint32_t>(table, slot_count))
    addresses.push_back(anchors.load_base + rva);
  return addresses;
}

RuntimeAnchors RuntimeAnchors::of(const Runtime& runtime) {
  return {.major = runtime.version().major,
          .load_base = runtime.bias(),
          .dac_table = runtime.symbol("g_dacTable"),
          .contract_descriptor =
              is_withheld("descriptor") ? std::nullopt : runtime.symbol(ContractDescriptor::symbol)};
}

std::unique_ptr<ManagedState> ManagedState::open(const Memory& memory, const RuntimeAnchors& anchors,
                                                 const RuntimeLayout& expected, std::string& failure) {
  RuntimeMemory runtime{memory, expected};
  std::vector<uint64_t> variables = dac_variables(runtime, anchors);
  uint64_t ranges_root = variables.empty() ? 0 : variables.front();
  const auto descriptor = anchors.contract_descriptor
                              ? ContractDescriptor::read(memory, *anchors.contract_descriptor)
                              : std::nullopt;
  if (descriptor) {
    if (const auto contract = runtime.layout.adopt(*descriptor)) {
      failure = fmt::format("it follows the contract {}, which this clrprobe does not know", *contract);
      return nullptr;
    }
    ranges_root = descriptor->global("ExecutionManagerCodeRangeMapAddress").value_or(ranges_root);
    if (const auto variable = descriptor->global("StringMethodTable")) variables = {*variable};
  } else if (anchors.major > newest_known_major) {
    failure = "the runtime is newer than clrprobe and has no contract descriptor that it can read";
    return nullptr;
  }
  if (ranges_root == 0) {
    failure = anchors.dac_table ? "the runtime has not filled in g_dacTable"
                                : "the runtime has no g_dacTable symbol";
    return nullptr;
  }

  auto state = std::make_unique<ManagedState>(runtime, ranges_root, variables);
  // Which variable holds String's type differs by build, so each is tried.
  if (std::ranges::none_of(
          variables, [&](uint64_t variable) { return state->passes_self_test(runtime.pointer(variable)); })) {
    failure = "System.String and System.Object were not found where this version keeps them";
    return nullptr;
  }
  return state;
}

std::unique_ptr<ManagedState> ManagedState::require(const Runtime& runtime) {
  std::string failure;
  auto state = open(runtime.process(), RuntimeAnchors::of(runtime), failure);
  if (state) return state;
  throw Error(fmt::format("cannot read the types of .NET {}: {}", runtime.version().text(), failure),
              fmt::format("report it with the output of `clrprobe doctor -p {}`", runtime.process().pid()));
}

bool ManagedState::passes_self_test(uint64_t string_type) {
  const auto type = read_type(runtime, string_type);
  if (!type || type->kind != TypeShape::Kind::Defined || type->component_size != sizeof(char16_t))
    return false;
  core_library = type->module;
  string_table = string_type;
  modules.calibrate(core_library);
  return is_system_type(string_type, "String") &&
         is_system_type(runtime.pointer(string_type, runtime.layout.type_parent), "Object");
}

bool ManagedState::is_system_type(uint64_t type_handle, const std::string& name) {
  const auto type = read_type(runtime, type_handle);
  const auto metadata = type ? modules.metadata_of(type->module) : nullptr;
  const auto definition = metadata ? metadata->type(type->rid) : std::nullopt;
  return definition && definition->name_space == "System" && definition->names == std::vector{name};
}

}  // namespace clrprobe
