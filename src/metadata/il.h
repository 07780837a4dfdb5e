#pragma once

#include <optional>
#include <string>
#include <vector>

#include "metadata/metadata_tables.h"

namespace clrprobe {

// What is wanted of a method's IL.
struct IlBody {
  struct Call {
    uint32_t offset = 0;
    uint32_t token = 0;
  };
  struct ConstantStore {
    uint32_t offset = 0;
    uint32_t field = 0;  // A token.
    int32_t value = 0;
  };

  std::vector<Call> calls;       // Of constructors too.
  std::vector<Call> new_arrays;  // The token is the element type's.
  std::vector<ConstantStore> constant_stores;
};

// From the method's header on (ECMA-335 II.25.4). Empty for one of more than 64 KB.
IlBody read_il(const Region& method);

// A method or a field as far as names tell it, in whichever assembly it is defined.
struct MemberName {
  std::string type;  // The innermost alone: "List`1".
  std::string name;
  uint32_t parameters = 0;
  bool is_virtual = false;  // Known only of a definition.

  // Whether a call to this may run the method.
  bool may_reach(const MemberName& method) const;
};

inline uint32_t method_token(uint32_t rid) {
  return static_cast<uint32_t>(MetadataTable::MethodDef) << 24 | rid;
}

// "Int64"; empty for a type that is made of others, such as List<T>.
std::string name_plain_type(const MetadataTables& tables, uint32_t token);
std::optional<MemberName> name_member(const MetadataTables& tables, uint32_t token);

}  // namespace clrprobe
