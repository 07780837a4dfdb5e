#include "heap/statics.h"

#include <algorithm>

#include "runtime/naming/type_system.h"

namespace clrprobe {
namespace {

constexpr size_t max_static_slots = 1'000'000;

// DomainLocalModule, in vm/appdomain.hpp up to .NET 8.
constexpr uint32_t domain_generic_entries = 8;
constexpr uint32_t domain_generic_count = 0x10;
constexpr uint32_t domain_statics = 0x20;

// In a MethodTable's flags up to .NET 8, and in its second flags since.
constexpr uint32_t own_statics_flag = 2;

}  // namespace

Statics::Statics(ManagedState& state, const RuntimeAnchors& anchors, const std::vector<uint64_t>& tables,
                 const std::vector<GcRegion>& regions)
    : state_(state), major_(anchors.major), regions_(regions), thread_statics_(state.runtime, anchors) {
  if (major_ < 9) find_domain_offset();
  for (const uint64_t table : tables) add_type(table);
  // The slow first search would not fit between two collections.
  find_threads();
}

void Statics::find_threads() {
  thread_statics_.find_threads(state_.runtime.pointer(state_.core_library, domain_offset_ + 8));
}

// The core library's DomainLocalModule points into a pinned array. Its index among the modules, 0, follows.
void Statics::find_domain_offset() {
  const RuntimeMemory& runtime = state_.runtime;
  const auto words = runtime.array<uint64_t>(state_.core_library, RuntimeMemory::module_words);
  for (size_t i = 0; i + 1 < words.size() && domain_offset_ == 0; ++i) {
    const uint64_t statics = words[i + 1] <= 1 ? runtime.pointer(words[i], domain_statics) : 0;
    const auto holds = [statics](const GcRegion& region) {
      return region.generation >= large_generation && region.start < statics && statics < region.end;
    };
    if (statics != 0 && std::ranges::any_of(regions_, holds)) domain_offset_ = 8 * i;
  }
}

// The address of the pointer to the type's static references; 0 if it is not known.
uint64_t Statics::base_variable_of(uint64_t table) {
  const RuntimeMemory& runtime = state_.runtime;
  const RuntimeLayout& layout = runtime.layout;
  if (major_ >= 9) return runtime.pointer(table, layout.type_auxiliary) - layout.statics_info_size;
  const auto flags = runtime.field<uint32_t>(table, layout.type_flags);
  const uint64_t domain = runtime.pointer(runtime.pointer(table, layout.type_module), domain_offset_);
  if (domain_offset_ == 0 || domain == 0 || (flags & layout.type_collectible_flag)) return 0;
  if (!has_generic_statics(flags)) return flags & own_statics_flag ? 0 : domain + domain_statics;
  const uint64_t number = runtime.pointer(optional_members_of(runtime, table), 8);
  if (number >= runtime.pointer(domain, domain_generic_count)) return 0;
  return runtime.pointer(runtime.pointer(domain, domain_generic_entries) + 16 * number);
}

void Statics::add_type(uint64_t table) {
  constexpr uint32_t generic_or_own_statics = 6;
  const RuntimeMemory& runtime = state_.runtime;
  const RuntimeLayout& layout = runtime.layout;
  if (major_ >= 9 && !(runtime.field<uint32_t>(table, layout.type_flags2) & own_statics_flag)) return;
  const DeclaredFields declared = declared_fields(state_, table);
  Block shared;
  Block per_thread;
  for (const Field& field : declared.fields) {
    const bool is_per_thread = field.storage == Field::Storage::ThreadStatic;
    if (!field.may_hold_references() || (field.storage != Field::Storage::Static && !is_per_thread) ||
        slot_count_ == max_static_slots)
      continue;
    if (!is_per_thread && shared.base_at == 0) shared.base_at = base_variable_of(table);
    // Naming is slow, and most are null or belong to code that has not run.
    if (!is_per_thread && runtime.pointer(runtime.pointer(shared.base_at) & ~uint64_t{1}, field.offset) == 0)
      continue;
    ++slot_count_;
    const FieldName name = source_name_of(declared, field);
    const Frame frame =
        member_frame(state_, table, is_per_thread ? "thread static " : "static ", '.' + name.name);
    (is_per_thread ? per_thread : shared)
        .slots.push_back({field.offset, {frame, RootRank::Static, name.is_event}});
  }
  if (!shared.slots.empty()) blocks_.push_back(std::move(shared));
  if (per_thread.slots.empty()) return;
  if (major_ >= 9) {
    per_thread.thread_index = runtime.field<uint32_t>(
        runtime.pointer(table, layout.type_auxiliary) - layout.thread_statics_info_size, 4);
  } else if (!(runtime.field<uint32_t>(table, layout.type_flags) & generic_or_own_statics)) {
    per_thread.thread_index = runtime.pointer(runtime.pointer(table, layout.type_module), domain_offset_ + 8);
  } else {
    return;
  }
  thread_blocks_.push_back(std::move(per_thread));
}

void Statics::add_roots(RootSet& roots) {
  // From .NET 9 a base is marked until the type's static constructor has run.
  constexpr uint64_t mark = 1;
  const RuntimeMemory& runtime = state_.runtime;
  const auto add = [&](const Block& block, const std::vector<uint64_t>& bases) {
    for (const Slot& slot : block.slots) {
      const size_t before = roots.references.size();
      for (const uint64_t base : bases) {
        if (const uint64_t value = runtime.pointer(base, slot.offset))
          roots.references.push_back({static_cast<uint32_t>(roots.roots.size()), value});
      }
      if (roots.references.size() > before) roots.roots.push_back(slot.root);
    }
  };
  for (const Block& block : blocks_) add(block, {runtime.pointer(block.base_at) & ~mark});
  find_threads();
  for (const Block& block : thread_blocks_) add(block, thread_statics_.bases(block.thread_index));
  for (const uint64_t array : thread_statics_.holders())
    roots.references.push_back({static_cast<uint32_t>(roots.roots.size()), array});
  roots.roots.push_back({{"[thread statics]", FrameKind::Marker}, RootRank::Handle});
}

}  // namespace clrprobe
