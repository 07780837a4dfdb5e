#include "fuzz/fuzz.h"
#include "metadata/assembly_metadata.h"
#include "metadata/il.h"
#include "metadata/pe_image.h"
#include "metadata/portable_pdb.h"
#include "symbols/csharp_names.h"

namespace clrprobe {

const FuzzedParser metadata_parser("metadata", [](Bytes input) {
  const BufferMemory memory({input.begin(), input.end()});
  const auto image = PeImage::open_assembly(memory, 0);
  if (!image) return;
  if (const auto reference = image->pdb_reference()) PortablePdb::open_embedded(reference->embedded);
  const auto metadata = AssemblyMetadata::open(image->metadata());
  for (uint32_t rid = 0; metadata && rid < 24; ++rid) {
    const auto type = metadata->type(rid);
    if (!type) continue;
    RawTypeName name{type->name_space, type->names, metadata->type_parameters(rid)};
    for (const std::string& method : metadata->first_method_names(rid, 4)) {
      name.closure_method = method;
      csharp_type_name(name);
      csharp_method_name(name, method, metadata->method_parameters(rid));
    }
    metadata->method_name(rid, rid);
    name_member(metadata->tables(), method_token(rid));
    for (const IlBody::Call& call : read_il(image->at(metadata->method_rva(rid).value_or(0))).calls)
      name_member(metadata->tables(), call.token);
  }
});

}  // namespace clrprobe
