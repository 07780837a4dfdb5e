#include "symbols/method_il.h"

namespace clrprobe {

IlBody MethodIl::of(ManagedState& state, const NamedMethod& method) {
  constexpr size_t max_images = 4096;
  const auto& metadata = method.metadata;
  const uint32_t rva = metadata ? metadata->method_rva(method.rid).value_or(0) : 0;
  if (rva == 0 || metadata->tables().is_editable_form()) return {};
  if (const auto edited = state.modules.edited_metadata_of(method.module);
      edited && edited->method_rva(method.rid) != rva)
    return {};
  if (images_.size() == max_images) images_.clear();
  const auto [entry, is_new] = images_.try_emplace({metadata->tables().address(), metadata->version_id()});
  std::optional<PeImage>& image = entry->second;
  if (is_new) image = state.modules.image_around(*metadata);
  return image ? read_il(image->at(rva)) : IlBody();
}

}  // namespace clrprobe
