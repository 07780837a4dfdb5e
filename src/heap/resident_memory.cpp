#include "heap/resident_memory.h"

#include <algorithm>

#include "base/text.h"
#include "process/stacks.h"

namespace clrprobe {
namespace {

// The kernel merges neighbours of the same kind, so a mapping counts by its start or by a region's.
bool belongs_to_gc(const Mapping& mapping, const GcState& gc, const GcTables& tables,
                   const std::vector<GcRegion>& regions) {
  const auto region = std::ranges::lower_bound(regions, mapping.start, {}, &GcRegion::start);
  if (region != regions.end() && mapping.contains(region->start)) return true;
  if (region != regions.begin() && mapping.start < (region - 1)->reserved_end) return true;
  const bool is_in_range =
      gc.addresses().has_regions() && mapping.start >= tables.lowest && mapping.start < tables.highest;
  const uint64_t marks_end = tables.marks + (tables.highest - tables.lowest) / 128;
  return is_in_range || (mapping.end > tables.cards && mapping.start < marks_end);
}

}  // namespace

ResidentMemory read_resident_memory(const Process& process, const GcState* gc) {
  const std::string smaps = process.read_proc_file("smaps");
  std::string headings;
  std::vector<uint64_t> sizes;
  for (const std::string_view line : split(smaps, '\n')) {
    const std::string_view first_word = line.substr(0, line.find(' '));
    if (!first_word.ends_with(':')) (headings += line) += '\n';
    if (first_word == "Rss:") sizes.push_back(1024 * parse_unsigned(split(line, ' ').at(1)).value_or(0));
  }
  const std::vector<Mapping> mappings = parse_mappings(headings);
  const std::vector<GcRegion> regions = gc ? gc->regions() : std::vector<GcRegion>();
  const GcTables tables = gc ? gc->tables() : GcTables();
  ResidentMemory resident;
  for (size_t i = 0; i < std::min(mappings.size(), sizes.size()); ++i) {
    const Mapping& mapping = mappings[i];
    const bool is_of_program = mapping.path.ends_with(".dll") ||
                               mapping.path.find(".so") != std::string::npos ||
                               mapping.path.starts_with("/memfd:doublemapper");
    if (gc && mapping.inode == 0 && belongs_to_gc(mapping, *gc, tables, regions)) {
      resident.gc_heap += sizes[i];
    } else if (mapping.executable || is_of_program) {
      resident.code += sizes[i];
    } else {
      (is_stack(mappings, i) ? resident.stacks : resident.native) += sizes[i];
    }
  }
  return resident;
}

}  // namespace clrprobe
