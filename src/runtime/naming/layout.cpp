#include "runtime/naming/layout.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <string_view>

#include "runtime/naming/contract_descriptor.h"

namespace clrprobe {
namespace {

using LayoutField = uint32_t RuntimeLayout::*;
constexpr uint32_t none = RuntimeLayout::absent;
constexpr std::array tabled_majors = {2, 3, 5, 6, 7, 8, 9};

struct LayoutRow {
  LayoutField field;
  std::array<uint32_t, tabled_majors.size()> values;
};

// clang-format off
constexpr LayoutRow older_layouts[] = {
    //                                               2.1    3.1    5      6      7      8      9
    {&RuntimeLayout::range_next,                    {0x18,  0x18,  0x18,  0x18,  0x18,  none,  none}},
    {&RuntimeLayout::range_flags,                   {0x28,  0x28,  0x28,  0x28,  0x28,  0x10,  0x10}},
    {&RuntimeLayout::range_module,                  {0x30,  0x30,  0x30,  0x30,  0x30,  0x20,  0x20}},
    {&RuntimeLayout::range_heap,                    {0x30,  0x30,  0x30,  0x30,  0x30,  0x28,  0x28}},
    {&RuntimeLayout::gc_info_version,               {none,  none,  none,  3,     3,     3,     3}},
    {&RuntimeLayout::token_remainder_bits,          {14,    14,    14,    14,    13,    12,    12}},
    {&RuntimeLayout::method_code_data,              {none,  none,  none,  none,  none,  none,  8}},
    {&RuntimeLayout::dynamic_method_name,           {0x18,  0x18,  0x18,  0x18,  0x18,  0x18,  0x20}},
    {&RuntimeLayout::generic_method_arguments,      {0x10,  0x10,  0x10,  0x10,  0x10,  0x10,  0x18}},
    {&RuntimeLayout::generic_method_argument_count, {0x1a,  0x1a,  0x1a,  0x1a,  0x1a,  0x1a,  0x22}},
    {&RuntimeLayout::type_rid_shift,                {16,    16,    16,    16,    16,    16,    8}},
    {&RuntimeLayout::type_canonical_tag,            {2,     2,     2,     2,     1,     1,     1}},
    {&RuntimeLayout::type_desc_element,             {0x10,  0x10,  0x10,  0x10,  8,     8,     0x10}},
    {&RuntimeLayout::module_name,                   {8,     8,     8,     8,     0x100, 0x108, 0x108}},
    {&RuntimeLayout::module_assembly,               {0x10,  0x10,  0x10,  0x10,  0x108, 0x110, 0x118}},
    {&RuntimeLayout::assembly_importer,             {0x30,  0x20,  0x20,  0x20,  0x18,  0x18,  0x18}},
    {&RuntimeLayout::importer_metadata,             {0x5e0, 0x5d8, 0x5d8, 0x5d8, 0x5b8, 0x5b8, 0x5b8}},
    {&RuntimeLayout::module_base,                   {none,  none,  none,  none,  none,  none,  0x120}},
    {&RuntimeLayout::module_emitted,                {0x8a0, 0x678, 0x6e0, 0x6c8, 0x698, 0x698, 0x460}},
    {&RuntimeLayout::module_ngen_layout,            {0x6a0, none,  none,  none,  none,  none,  none}},
    {&RuntimeLayout::module_ready_to_run,           {0x6a8, 0x4c0, 0x498, 0x488, 0x4a0, 0x480, 0x3d8}},
    {&RuntimeLayout::ready_to_run_composite,        {none,  none,  0x20,  0x20,  0x28,  0x28,  0x28}},
    {&RuntimeLayout::ready_to_run_entry_buckets,    {0x138, 0x160, 0x188, 0x1a0, 0x1b0, 0x1c0, 0x1c0}},
    {&RuntimeLayout::patchpoint_size,               {0,     0,     20,    20,    32,    32,    32}},
    {&RuntimeLayout::patchpoint_local_count,        {0,     0,     0,     0,     8,     8,     8}},
};
// clang-format on

struct DescribedField {
  std::string_view type;
  std::string_view name;
  LayoutField field;
};

constexpr DescribedField described_fields[] = {
    {"RangeSection", "RangeBegin", &RuntimeLayout::range_begin},
    {"RangeSection", "RangeEndOpen", &RuntimeLayout::range_end},
    {"RangeSection", "Flags", &RuntimeLayout::range_flags},
    {"RangeSection", "R2RModule", &RuntimeLayout::range_module},
    {"RangeSection", "HeapList", &RuntimeLayout::range_heap},
    {"RangeSection", "RangeList", &RuntimeLayout::range_stub_list},
    {"CodeRangeMapRangeList", "RangeListType", &RuntimeLayout::stub_list_kind},
    {"RangeSectionFragment", "Next", &RuntimeLayout::fragment_next},
    {"RangeSectionFragment", "RangeSection", &RuntimeLayout::fragment_range},
    {"CodeHeapListNode", "EndAddress", &RuntimeLayout::heap_end},
    {"CodeHeapListNode", "MapBase", &RuntimeLayout::heap_map_base},
    {"CodeHeapListNode", "HeaderMap", &RuntimeLayout::heap_nibble_map},
    {"RealCodeHeader", "MethodDesc", &RuntimeLayout::header_method},
    {"RealCodeHeader", "DebugInfo", &RuntimeLayout::header_debug_info},
    {"RealCodeHeader", "GCInfo", &RuntimeLayout::header_gc_info},
    {"RealCodeHeader", "NumUnwindInfos", &RuntimeLayout::header_function_count},
    {"RealCodeHeader", "UnwindInfos", &RuntimeLayout::header_functions},
    {"MethodDesc", "Flags3AndTokenRemainder", &RuntimeLayout::method_token},
    {"MethodDesc", "ChunkIndex", &RuntimeLayout::method_chunk_index},
    {"MethodDesc", "Flags", &RuntimeLayout::method_flags},
    {"MethodDesc", "CodeData", &RuntimeLayout::method_code_data},
    {"MethodDescCodeData", "OptimizationTier", &RuntimeLayout::code_data_tier},
    {"MethodDescChunk", "!", &RuntimeLayout::chunk_size},
    {"MethodDescChunk", "MethodTable", &RuntimeLayout::chunk_type},
    {"MethodDescChunk", "FlagsAndTokenRange", &RuntimeLayout::chunk_token_range},
    {"DynamicMethodDesc", "MethodName", &RuntimeLayout::dynamic_method_name},
    {"InstantiatedMethodDesc", "PerInstInfo", &RuntimeLayout::generic_method_arguments},
    {"InstantiatedMethodDesc", "NumGenericArgs", &RuntimeLayout::generic_method_argument_count},
    {"MethodTable", "MTFlags", &RuntimeLayout::type_flags},
    {"MethodTable", "BaseSize", &RuntimeLayout::type_base_size},
    {"MethodTable", "MTFlags2", &RuntimeLayout::type_flags2},
    {"MethodTable", "ParentMethodTable", &RuntimeLayout::type_parent},
    {"MethodTable", "Module", &RuntimeLayout::type_module},
    {"MethodTable", "PerInstInfo", &RuntimeLayout::type_instance_info},
    {"MethodTable", "AuxiliaryData", &RuntimeLayout::type_auxiliary},
    {"ThreadStaticsInfo", "!", &RuntimeLayout::thread_statics_info_size},
    {"ThreadStore", "FirstThreadLink", &RuntimeLayout::store_first_thread},
    {"Thread", "LinkNext", &RuntimeLayout::thread_link},
    {"Thread", "RuntimeThreadLocals", &RuntimeLayout::thread_locals},
    {"Thread", "Id", &RuntimeLayout::thread_managed_id},
    {"Thread", "OSId", &RuntimeLayout::thread_system_id},
    {"AsyncResumeInfo", "DiagnosticIP", &RuntimeLayout::resume_info_address},
    {"EEClass", "MethodTable", &RuntimeLayout::class_type},
    {"EEClass", "FieldDescList", &RuntimeLayout::class_fields},
    {"DynamicStaticsInfo", "!", &RuntimeLayout::statics_info_size},
    {"DynamicStaticsInfo", "NonGCStatics", &RuntimeLayout::statics_of_numbers},

    {"ParamTypeDesc", "TypeArg", &RuntimeLayout::type_desc_element},
    {"Module", "PEAssembly", &RuntimeLayout::module_assembly},
    {"Module", "Base", &RuntimeLayout::module_base},
    {"Module", "SimpleName", &RuntimeLayout::module_name},
    {"PEAssembly", "MDImport", &RuntimeLayout::assembly_importer},
    {"Module", "DynamicMetadata", &RuntimeLayout::module_emitted},
    {"Module", "ReadyToRunInfo", &RuntimeLayout::module_ready_to_run},
    {"ReadyToRunInfo", "CompositeInfo", &RuntimeLayout::ready_to_run_composite},
};

// Runtimes from before a contract was written down leave it out. 11 began the numbering anew.
bool is_known_contract(std::string_view name, std::string_view version) {
  return version.empty() || version == "1" || version == "c1" ||
         (name == "ExecutionManager" && version == "2");
}

}  // namespace

RuntimeLayout RuntimeLayout::of_version(int major) {
  RuntimeLayout layout;
  // From 11 only the descriptor's contracts tell how debug information is encoded.
  if (major > 10) layout.bounds = Bounds::Unknown;
  layout.thread_links_are_inner = major <= 10;
  const auto* const column = std::ranges::lower_bound(tabled_majors, major);
  if (column == tabled_majors.end()) return layout;
  for (const LayoutRow& row : older_layouts) layout.*row.field = row.values[column - tabled_majors.begin()];
  layout.relative_pointers = major <= 2;
  layout.debug_info_has_flags = major >= 5;
  layout.dac_slots_are_rvas = major <= 6;
  layout.ranges_are_a_list = major <= 7;
  layout.type_module_is_loader_module = major <= 8;
  layout.emitted_metadata_is_inline = major >= 9;
  if (major <= 8) layout.type_collectible_flag = 0x10000000;
  if (major <= 7) layout.method_tiered_flag = major <= 2 ? 0 : 0x20000000;
  layout.field_rids_are_packed = major <= 7;
  layout.loops_start_at_tier_0 = major >= 7;
  layout.bounds = Bounds::Nibbles;
  return layout;
}

std::optional<std::string> RuntimeLayout::adopt(const ContractDescriptor& descriptor) {
  for (const std::string_view contract :
       {"RuntimeTypeSystem", "Loader", "EcmaMetadata", "ExecutionManager"}) {
    const std::string_view version = descriptor.contract(contract);
    if (!is_known_contract(contract, version)) return fmt::format("{} {}", contract, version);
  }
  if (!is_known_contract("CodeVersions", descriptor.contract("CodeVersions"))) method_tiered_flag = 0;
  if (const std::string_view version = descriptor.contract("DebugInfo"); !version.empty())
    bounds = version == "c1" ? Bounds::Chunks : Bounds::Unknown;

  for (const auto& [type, name, field] : described_fields) {
    this->*field = descriptor.offset(type, name).value_or(this->*field);
  }
  const auto map = descriptor.offset("ReadyToRunInfo", "EntryPointToMethodDescMap");
  const auto buckets = descriptor.offset("HashMap", "Buckets");
  if (map && buckets) ready_to_run_entry_buckets = *map + *buckets;
  const auto bits = descriptor.global("MethodDescTokenRemainderBitCount");
  if (bits && *bits <= 16) token_remainder_bits = *bits;
  method_alignment = descriptor.global("MethodDescAlignment").value_or(method_alignment);
  last_stub_kind = descriptor.global("StubCodeBlockLast").value_or(last_stub_kind);
  gc_info_version = descriptor.global("GCInfoVersion").value_or(gc_info_version);
  thread_store_variable = descriptor.global("ThreadStore").value_or(0);
  finalizer_thread_variable = descriptor.global("FinalizerThread").value_or(0);
  const auto context = descriptor.offset("RuntimeThreadLocals", "AllocContext");
  const auto part_of_gc = descriptor.offset("EEAllocContext", "GCAllocationContext");
  if (context && part_of_gc) locals_alloc_context = *context + *part_of_gc;
  continuation_type_variable = descriptor.global("ContinuationMethodTable").value_or(0);
  return std::nullopt;
}

}  // namespace clrprobe
