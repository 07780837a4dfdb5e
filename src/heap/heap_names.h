#pragma once

#include <unordered_map>

#include "heap/heap_graph.h"
#include "runtime/naming/fields.h"

namespace clrprobe {

// A field as its author wrote it.
struct FieldName {
  std::string name;
  bool is_event = false;
};
FieldName source_name_of(const DeclaredFields& declared, const Field& field);

// "Shop.Cart.Items", in the colour of the type's assembly.
Frame member_frame(ManagedState& state, uint64_t table, const std::string& prefix, const std::string& member);

// Names the steps of the paths from a root.
class HeapNames {
 public:
  HeapNames(ManagedState& state, const HeapTypes& types) : state_(state), types_(types) {}

  Frame type_frame(TypeIndex type) const;
  // Arrays and delegates only pass references on, and are no step.
  bool is_array(TypeIndex type) const { return types_[type].component_size > 0; }
  bool is_delegate(TypeIndex type);

  struct Step {
    Frame frame;
    bool is_event = false;
  };
  // The slot is a word of the object.
  Step step(TypeIndex holder, uint16_t slot) const;
  Frame several_paths(TypeIndex holder) const;

 private:
  ManagedState& state_;
  const HeapTypes& types_;
  std::unordered_map<uint64_t, bool> is_delegate_base_;
};

}  // namespace clrprobe
