#include "runtime/gc/gc_addresses.h"

#include <fmt/format.h>
#include <algorithm>

#include "runtime/gc/gc_state.h"
#include "runtime/naming/managed_state.h"
#include "runtime/withheld.h"

namespace clrprobe {
namespace {

constexpr int first_major_with_offsets = 6;

// Words of GcDacVars. All but the first three are addresses.
enum DacWord : size_t {
  Version = 0,
  GenerationSize = 1,
  GenerationCount = 2,
  GenerationTable = 6,
  MarkArray = 8,
  EphemeralSegment = 10,
  AllocatedEnd = 15,
  FinalizeQueue = 18,
  HeapCount = 22,
  Heaps = 23,
  HandleMap = 29,
  HeapOffsets = 30,
  GenerationOffsets = 31,
  Bookkeeping = 32,
  DacWordCount
};

std::vector<uint64_t> global_words(const RuntimeMemory& memory, const ElfModule& module) {
  constexpr uint64_t max_bytes = 4 << 20;
  std::vector<uint64_t> words;
  for (const char* name : {".data", ".bss"}) {
    const ElfSection section = module.file().section(name).value_or(ElfSection());
    const auto more = memory.array<uint64_t>((module.bias() + section.address + 7) / 8 * 8,
                                             std::min(section.size, max_bytes) / 8);
    words.insert(words.end(), more.begin(), more.end());
  }
  return words;
}

std::optional<GcAddresses> as_dac_variables(const RuntimeMemory& memory, std::span<const uint64_t> words,
                                            int major) {
  constexpr uint64_t generation_count = 5;
  if (words[GenerationCount] != generation_count || words[Version] == 0 || words[Version] > UINT16_MAX ||
      words[GenerationSize] < 64 || words[GenerationSize] > 1024)
    return std::nullopt;
  const auto in_generation = memory.array<int32_t>(words[GenerationOffsets], 3);
  if (in_generation.size() < 3 || words[HandleMap] == 0) return std::nullopt;
  GcAddresses gc{.handle_map = words[HandleMap],
                 .allocated_end = words[AllocatedEnd],
                 .ephemeral_segment = words[EphemeralSegment],
                 .finalize_queue = words[FinalizeQueue],
                 .mark_array = words[MarkArray],
                 .generations = words[GenerationTable],
                 .generation_size = static_cast<uint32_t>(words[GenerationSize]),
                 .generation_first_segment = static_cast<uint32_t>(in_generation[1]),
                 .generation_start = in_generation[2]};
  if (gc.has_regions() && major >= 8) gc.bookkeeping_at = words[Bookkeeping];
  if (gc.generations != 0) return gc;
  constexpr size_t mark_array_entry = 12;
  constexpr size_t generations_entry = 18;
  const auto in_heap = memory.array<uint32_t>(words[HeapOffsets], generations_entry + 1);
  if (in_heap.size() <= generations_entry) return std::nullopt;
  gc.heaps_at = words[Heaps];
  gc.heap_count_at = words[HeapCount];
  gc.allocated_end = in_heap[0];
  gc.ephemeral_segment = in_heap[1];
  gc.finalize_queue = in_heap[2];
  gc.mark_array = in_heap[mark_array_entry];
  gc.generations = in_heap[generations_entry];
  return gc;
}

// The header names the range of addresses that the table covers, which must hold the heap.
bool find_card_table(const RuntimeMemory& memory, const Runtime& runtime, GcAddresses& gc) {
  const std::vector<GcRegion> regions = GcState(memory.memory, gc).regions();
  const auto inside = std::ranges::find(regions, false, &GcRegion::is_frozen);
  const auto fits = [&] {
    for (const uint64_t offset : {0x18, 0x8}) {
      gc.header_lowest = offset;
      const GcTables tables = GcState(memory.memory, gc).tables();
      if (tables.lowest != 0 && tables.lowest <= inside->start && inside->start < tables.highest &&
          (gc.bookkeeping_at != 0 || tables.lowest == memory.pointer(gc.lowest_at)))
        return true;
    }
    return false;
  };
  if (inside == regions.end()) return false;
  if (gc.bookkeeping_at != 0) return fits();
  const std::vector<uint64_t> variables = dac_variables(memory, RuntimeAnchors::of(runtime));
  // g_card_table is listed near g_lowest_address.
  constexpr size_t reach = 4;
  for (size_t lowest = 0; lowest < variables.size(); ++lowest) {
    gc.lowest_at = variables[lowest];
    for (size_t table = lowest - std::min(lowest, reach); table < std::min(lowest + reach, variables.size());
         ++table) {
      gc.card_table_at = variables[table];
      if (fits()) return true;
    }
  }
  return false;
}

}  // namespace

GcAddresses find_gc_addresses(const Runtime& runtime) {
  // IGCHeap::GetGcCount and IsGCInProgressHelper (gc/gcinterface.h).
  constexpr size_t count_before_alloc = 14;
  constexpr size_t in_progress_before_alloc = 15;
  const RuntimeVersion& version = runtime.version();
  if (version.major < first_major_with_offsets) {
    throw Error(fmt::format("the heap of .NET {} cannot be read; .NET 6 is the first that describes it",
                            version.text()),
                "`clrprobe alloc` shows what this process allocates");
  }
  const RuntimeMemory memory{runtime.process(), RuntimeLayout::of_version(version.major)};
  const std::vector<uint64_t> words =
      is_withheld("gc-state") ? std::vector<uint64_t>() : global_words(memory, runtime.module());
  constexpr int max_candidates = 16;
  int candidates = 0;
  for (size_t i = 0; i + DacWordCount <= words.size() && candidates < max_candidates; ++i) {
    auto gc = as_dac_variables(memory, std::span(words).subspan(i), version.major);
    candidates += gc.has_value();
    if (!gc || !find_card_table(memory, runtime, *gc)) continue;
    gc->settings = runtime.heap().variable_read_by(count_before_alloc).value_or(0);
    gc->in_progress_at = runtime.heap().variable_read_by(in_progress_before_alloc).value_or(0);
    if (gc->settings != 0 && gc->in_progress_at != 0) return *gc;
  }
  if (runtime.process().memory_is_gone())
    throw Error(fmt::format("process {} has exited", runtime.process().pid()));
  throw Error(fmt::format("unrecognised build of .NET {}: the GC's description of its heap was not found",
                          version.text()),
              fmt::format("report it with the output of `clrprobe doctor -p {}`", runtime.process().pid()));
}

// It is the one global that, taken as such a table, lies in the bookkeeping and gives every region's
// generation.
std::optional<GenerationMap> find_generation_map(const Runtime& runtime, const GcAddresses& gc) {
  constexpr int attempts = 20;
  constexpr size_t max_regions = 256;
  const RuntimeMemory memory{runtime.process()};
  const GcState state(runtime.process(), gc);
  const GcTables tables = state.tables();
  const std::vector<uint64_t> words = global_words(memory, runtime.heap().module());
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const GcMoment before = state.wait_for_rest();
    std::vector<GcRegion> regions = state.regions();
    std::erase_if(regions, [](const GcRegion& region) { return region.is_frozen; });
    std::ranges::stable_sort(regions, {}, &GcRegion::generation);
    // Some of each generation.
    if (regions.size() > max_regions)
      regions.erase(regions.begin() + max_regions / 2, regions.end() - max_regions / 2);
    for (uint32_t shift = 20; shift <= 28; ++shift) {
      for (const uint64_t table : words) {
        const auto agrees = [&](const GcRegion& region) {
          const auto entry = memory.memory.read<uint8_t>(table + (region.start >> shift));
          return entry && *entry % 4 == std::min<int>(region.generation, 2);
        };
        const uint64_t first = table + (tables.lowest >> shift);
        if (first > tables.bricks && first < tables.marks && std::ranges::all_of(regions, agrees))
          return GenerationMap{table, shift};
      }
    }
    if (state.now() == before) break;
  }
  return std::nullopt;
}

}  // namespace clrprobe
