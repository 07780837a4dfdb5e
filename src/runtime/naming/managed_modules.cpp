#include "runtime/naming/managed_modules.h"

#include <algorithm>
#include <string_view>
#include "runtime/naming/writable_metadata.h"

namespace clrprobe {
namespace {

// Offers each aligned address below `from` that holds the signature, nearest first, until one is taken.
template <typename Take>
auto scan_back(const Memory& memory, uint64_t from, std::string_view signature, Take take)
    -> decltype(take(0)) {
  constexpr uint64_t page_size = 4096;
  constexpr uint64_t max_distance = 64 << 20;
  int offers_left = 4096;
  for (uint64_t page = from & ~(page_size - 1); from - page < max_distance; page -= page_size) {
    const std::vector<uint8_t> bytes = memory.read_bytes(page, page_size);
    if (bytes.empty()) break;
    const std::string_view text = as_text(bytes);
    for (size_t at = text.find(signature); at != std::string_view::npos; at = text.find(signature, at + 1)) {
      if (at % 4 != 0) continue;
      if (auto taken = take(page + at); taken || --offers_left == 0) return taken;
    }
  }
  return std::nullopt;
}

}  // namespace

ManagedModules::ManagedModules(const RuntimeMemory& runtime)
    : runtime_(runtime),
      name_offset_(runtime.layout.module_name),
      emitted_offset_(runtime.layout.module_emitted) {}

void ManagedModules::calibrate(uint64_t core_library) {
  const auto holds_name = [&](uint32_t offset) {
    return runtime_.memory.read_string(runtime_.pointer(core_library, offset), 32) ==
           "System.Private.CoreLib";
  };
  if (holds_name(name_offset_)) return;
  for (name_offset_ = 0; name_offset_ < 8 * RuntimeMemory::module_words; name_offset_ += 8) {
    if (holds_name(name_offset_)) return;
  }
  name_offset_ = RuntimeLayout::absent;
}

std::shared_ptr<const AssemblyMetadata> ManagedModules::metadata_of(uint64_t module) {
  constexpr size_t max_known_modules = 2048;
  // After an unload, another Module may lie at the same address, and other metadata at the old one's.
  const uint64_t identity = runtime_.pointer(
      module, name_offset_ == RuntimeLayout::absent ? runtime_.layout.module_base : name_offset_);
  const auto known = known_.find(module);
  if (known != known_.end() && known->second.identity == identity &&
      known->second.metadata->is_still_there()) {
    return known->second.metadata;
  }

  auto found = by_importer(module);
  if (!found) found = by_image_base(module);
  const bool is_loaded = found.has_value();
  if (!found) found = emitted(module, emitted_offset_);
  if (!found) found = search_emitted(module);
  const bool is_emitted = found && !is_loaded;
  if (!found) found = by_name(module);
  if (!found) return nullptr;
  auto metadata = std::make_shared<const AssemblyMetadata>(*std::move(found));
  // The runtime writes an emitted module's metadata anew for each type that is added.
  if (is_emitted) return metadata;
  if (known_.size() == max_known_modules) known_.clear();
  known_[module] = {identity, metadata};
  return metadata;
}

std::shared_ptr<const AssemblyMetadata> ManagedModules::edited_metadata_of(uint64_t module) {
  const auto original = metadata_of(module);
  auto edited = original ? read_writable_metadata(runtime_, module, *original) : std::nullopt;
  return edited ? std::make_shared<const AssemblyMetadata>(*std::move(edited)) : nullptr;
}

std::optional<AssemblyMetadata> ManagedModules::by_importer(uint64_t module) const {
  const RuntimeLayout& layout = runtime_.layout;
  const uint64_t importer =
      runtime_.pointer(runtime_.pointer(module, layout.module_assembly), layout.assembly_importer);
  auto metadata =
      AssemblyMetadata::open(Region(runtime_.memory, runtime_.pointer(importer, layout.importer_metadata),
                                    runtime_.field<uint32_t>(importer, layout.importer_metadata + 8)));
  // An emitted module has a smaller importer, past whose end another module's may lie.
  if (!metadata || runtime_.memory.read_string(runtime_.pointer(module, name_offset_), 1024) !=
                       metadata->assembly_name()) {
    return std::nullopt;
  }
  return metadata;
}

std::optional<AssemblyMetadata> ManagedModules::by_image_base(uint64_t module) const {
  const auto image =
      PeImage::open_assembly(runtime_.memory, runtime_.pointer(module, runtime_.layout.module_base));
  return image ? AssemblyMetadata::open(image->metadata()) : std::nullopt;
}

// The module's name lies in its own string heap, which follows the metadata root.
std::optional<AssemblyMetadata> ManagedModules::by_name(uint64_t module) {
  const uint64_t name = runtime_.pointer(module, name_offset_);
  if (name == 0 || failed_scans_.is_spent()) return std::nullopt;
  auto found = scan_back(runtime_.memory, name, "BSJB", [&](uint64_t root) {
    auto metadata = AssemblyMetadata::open(Region(runtime_.memory, root, UINT32_MAX));
    return metadata && metadata->tables().string_heap().contains(name) ? metadata : std::nullopt;
  });
  if (!found) failed_scans_.spend(1);
  return found;
}

// The copy that the runtime keeps for debuggers: a size and the bytes, or before .NET 9 an SBuffer.
std::optional<AssemblyMetadata> ManagedModules::emitted(uint64_t module, uint32_t offset) const {
  constexpr uint32_t buffer_data = 0x10;
  const uint64_t holder = runtime_.pointer(module, offset);
  const uint64_t data =
      runtime_.layout.emitted_metadata_is_inline ? holder + 4 : runtime_.pointer(holder, buffer_data);
  auto metadata = AssemblyMetadata::open(Region(runtime_.memory, data, runtime_.field<uint32_t>(holder, 0)));
  // An ordinary Module ends before this field, and the next one may be an emitted module.
  if (!metadata || runtime_.memory.read_string(runtime_.pointer(module, name_offset_), 1024) !=
                       metadata->assembly_name()) {
    return std::nullopt;
  }
  return metadata;
}

std::optional<AssemblyMetadata> ManagedModules::search_emitted(uint64_t module) {
  if (!emitted_searches_.take()) return std::nullopt;
  for (uint32_t offset = 0; offset < 8 * RuntimeMemory::module_words; offset += 8) {
    if (auto metadata = emitted(module, offset)) {
      emitted_offset_ = offset;
      return metadata;
    }
  }
  return std::nullopt;
}

std::optional<PeImage> ManagedModules::image_around(const AssemblyMetadata& metadata) const {
  // An emitted module has no image.
  if (std::ranges::none_of(known_,
                           [&](const auto& entry) { return entry.second.metadata.get() == &metadata; }) &&
      metadata.tables().is_editable_form())
    return std::nullopt;
  const uint64_t root = metadata.tables().address();
  return scan_back(runtime_.memory, root, "MZ", [&](uint64_t base) {
    auto image = PeImage::open_assembly(runtime_.memory, base);
    return image && image->metadata().address() == root ? image : std::nullopt;
  });
}

}  // namespace clrprobe
