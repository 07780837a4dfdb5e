#pragma once

#include <map>

#include "metadata/il.h"
#include "symbols/managed_names.h"

namespace clrprobe {

// The IL of methods, from their assemblies' images in the target's memory.
class MethodIl {
 public:
  // Empty for a method that was emitted or edited.
  IlBody of(ManagedState& state, const NamedMethod& method);

 private:
  std::map<std::pair<uint64_t, MetadataGuid>, std::optional<PeImage>> images_;
};

}  // namespace clrprobe
