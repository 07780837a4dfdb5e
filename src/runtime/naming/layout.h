#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace clrprobe {

class ContractDescriptor;

// Where naming finds things in the runtime's structures. The defaults are those of .NET 10,
// layout.cpp has what differs before it, and the files named are under src/coreclr in the runtime's source.
// An offset marked "hint" is checked against what it must lead to, and searched for if it does not.
struct RuntimeLayout {
  static constexpr uint32_t absent = UINT32_MAX;
  enum class Bounds : uint8_t { Nibbles, PackedBits, Chunks, Unknown };

  // For a version newer than any we know, the newest.
  static RuntimeLayout of_version(int major);
  // What the runtime says of itself wins over what we remember. A contract of a version that we do not know
  // turns off what depends on it; if that is all of naming, this gives the contract and its version.
  std::optional<std::string> adopt(const ContractDescriptor& descriptor);

  bool dac_slots_are_rvas = false;  // inc/daccess.h
  bool relative_pointers = false;   // inc/fixuppointer.h

  // vm/codeman.h: RangeSection, RangeSectionFragment, HeapList, RealCodeHeader.
  bool ranges_are_a_list = false;
  uint32_t range_begin = 0;
  uint32_t range_end = 8;
  uint32_t range_next = absent;
  uint32_t range_flags = 0x10;
  uint32_t range_module = 0x20;
  uint32_t range_heap = 0x28;
  uint32_t range_stub_list = 0x30;
  uint32_t stub_list_kind = 0x120;
  uint32_t fragment_next = 0;
  uint32_t fragment_range = 0x18;
  uint32_t heap_end = 0x18;
  uint32_t heap_map_base = 0x20;
  uint32_t heap_nibble_map = 0x28;
  uint32_t last_stub_kind = 15;
  uint32_t header_debug_info = 0;
  uint32_t header_gc_info = 0x10;
  uint32_t gc_info_version = 4;
  uint32_t header_method = 0x18;
  uint32_t header_function_count = 0x20;
  uint32_t header_functions = 0x24;

  // vm/method.hpp: MethodDesc, MethodDescChunk and the kinds of MethodDesc.
  uint32_t method_token = 0;
  uint32_t method_chunk_index = 2;
  uint32_t method_flags = 6;
  uint32_t method_code_data = 8;
  uint32_t code_data_tier = absent;      // Of the first compilation.
  uint32_t method_tiered_flag = 0x8000;  // In the first four bytes; 0 if not known.
  bool loops_start_at_tier_0 = true;
  uint32_t method_alignment = 8;
  uint32_t token_remainder_bits = 12;
  uint32_t chunk_size = 0x18;
  uint32_t chunk_type = 0;
  uint32_t chunk_token_range = 0x12;
  uint32_t dynamic_method_name = 0x20;
  uint32_t generic_method_arguments = 0x18;
  uint32_t generic_method_argument_count = 0x22;

  // vm/methodtable.h, vm/typedesc.h.
  uint32_t type_flags = 0;
  uint32_t type_base_size = 4;
  uint32_t type_flags2 = 8;
  uint32_t type_rid_shift = 8;
  uint32_t type_virtual_count = 0xc;
  uint32_t type_parent = 0x10;
  uint32_t type_module = 0x18;
  uint32_t type_canonical = 0x28;
  uint32_t type_auxiliary = 0x20;
  uint32_t type_instance_info = 0x30;
  uint32_t type_canonical_tag = 1;
  uint32_t type_collectible_flag = 0x00200000;
  bool type_module_is_loader_module = false;
  uint32_t type_desc_element = 0x10;
  uint64_t continuation_type_variable = 0;  // Holds the parent of the types that runtime-async makes up.
  uint32_t resume_info_address = 8;         // Where a suspended method will go on, for debuggers.

  // From .NET 6. vm/class.h: EEClass.
  uint32_t class_type = 0x10;
  uint32_t class_fields = 0x18;
  bool field_rids_are_packed = false;

  // From .NET 9. vm/methodtable.h: DynamicStaticsInfo and ThreadStaticsInfo, just before the auxiliary data.
  uint32_t thread_statics_info_size = 40;
  // vm/threads.h: ThreadStore and Thread. Only the descriptor tells these.
  uint64_t thread_store_variable = 0;
  uint64_t finalizer_thread_variable = 0;
  uint32_t locals_alloc_context = absent;  // The GC's part of it.
  uint32_t store_first_thread = absent;
  uint32_t thread_link = absent;
  uint32_t thread_locals = absent;
  uint32_t thread_managed_id = absent;
  uint32_t thread_system_id = absent;
  bool thread_links_are_inner = true;  // They lead to the next one's link, and not to its start.
  uint32_t statics_info_size = 24;
  uint32_t statics_of_numbers = 8;

  // vm/ceeload.h: Module. vm/peassembly.h: PEAssembly. md/runtime/mdinternalro.h: MDInternalRO.
  uint32_t module_name = 0xc0;         // hint
  uint32_t module_assembly = 0xd8;     // hint
  uint32_t assembly_importer = 0x18;   // hint
  uint32_t importer_metadata = 0x5b8;  // hint
  uint32_t module_base = 0xe0;

  uint32_t module_emitted = 0x348;  // hint
  bool emitted_metadata_is_inline = true;
  uint32_t module_ngen_layout = absent;

  // vm/readytoruninfo.h.
  uint32_t module_ready_to_run = 0x2c0;         // hint
  uint32_t ready_to_run_composite = 0x28;       // hint
  uint32_t ready_to_run_entry_buckets = 0x178;  // hint

  // vm/debuginfostore.cpp, inc/patchpointinfo.h.
  Bounds bounds = Bounds::PackedBits;
  bool debug_info_has_flags = true;
  uint32_t patchpoint_size = 40;
  uint32_t patchpoint_local_count = 16;
};

}  // namespace clrprobe
