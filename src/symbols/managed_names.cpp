#include "symbols/managed_names.h"

#include <fmt/core.h>

#include <algorithm>

#include "runtime/naming/type_system.h"
#include "symbols/csharp_names.h"

namespace clrprobe {
namespace {

// Stands for every reference type in code that instantiations share.
constexpr std::string_view shared_argument = "System.__Canon";
constexpr std::string_view left_out = "...";

// Rows past the image's were added by an edit.
std::shared_ptr<const AssemblyMetadata> metadata_holding(ManagedState& state, const TypeShape& type,
                                                         uint32_t method_rid = 0) {
  auto metadata = state.modules.metadata_of(type.module);
  if (!metadata || (type.rid <= metadata->tables().row_count(MetadataTable::TypeDef) &&
                    method_rid <= metadata->tables().row_count(MetadataTable::MethodDef)))
    return metadata;
  auto edited = state.modules.edited_metadata_of(type.module);
  return edited ? edited : metadata;
}

// Writes one name. Generic arguments can nest without end in forged memory, so it has a budget.
class TypeNamer {
 public:
  explicit TypeNamer(ManagedState& state) : state_(state) {}

  std::optional<std::string> name_of(const TypeShape& type) {
    switch (type.kind) {
      case TypeShape::Kind::Array:
        return array_name(type);
      case TypeShape::Kind::Pointer:
        return name_of(type.element) + '*';
      case TypeShape::Kind::Reference:
        return name_of(type.element) + '&';
      case TypeShape::Kind::FunctionPointer:
        return "delegate*";
      case TypeShape::Kind::Continuation:
        return name_of(type.element);
      case TypeShape::Kind::Defined:
        break;
    }
    const auto metadata = metadata_holding(state_, type);
    const auto raw = metadata ? raw_name_of(type, *metadata) : std::nullopt;
    return raw ? std::optional(csharp_type_name(*raw)) : std::nullopt;
  }

  std::optional<RawTypeName> raw_name_of(const TypeShape& type, const AssemblyMetadata& metadata) {
    auto definition = metadata.type(type.rid);
    if (!definition) return std::nullopt;
    module_ids_.insert(metadata.version_id_address());
    RawTypeName raw{std::move(definition->name_space), std::move(definition->names)};
    for (const std::string& name : raw.names) bytes_left_ -= static_cast<int64_t>(name.size());
    raw.arguments = names_of(type.arguments, [&] { return metadata.type_parameters(type.rid); });
    if (is_closure_class(raw.names.back())) {
      for (std::string& method : metadata.first_method_names(type.rid, 2)) {
        if (method.starts_with('<')) raw.closure_method = std::move(method);
      }
    }
    return raw;
  }

  // Shared code reads as it was declared: List<T>.
  template <typename ReadParameters>
  std::vector<std::string> names_of(const std::vector<uint64_t>& arguments, ReadParameters read_parameters) {
    std::vector<std::string> names;
    names.reserve(arguments.size());
    for (const uint64_t argument : arguments) {
      names.push_back(name_of(argument));
      if (names.back() == left_out) break;
    }
    if (std::ranges::count(names, shared_argument) == 0) return names;
    const std::vector<std::string> parameters = read_parameters();
    for (size_t i = 0; i < std::min(names.size(), parameters.size()); ++i) {
      if (names[i] == shared_argument && !parameters[i].empty()) names[i] = parameters[i];
    }
    return names;
  }

  bool is_whole() const { return is_whole_; }
  bool met_collectible() const { return met_collectible_; }
  const std::set<uint64_t>& module_ids() const { return module_ids_; }

 private:
  static constexpr int64_t bytes_per_type = 16;

  std::optional<TypeShape> read(uint64_t type_handle) {
    bytes_left_ -= bytes_per_type;
    auto type = read_type(state_.runtime, type_handle);
    met_collectible_ |= type && type->collectible;
    return type;
  }

  std::string name_of(uint64_t type_handle) {
    if (bytes_left_ <= 0) return std::string(left_out);
    const auto type = read(type_handle);
    const auto name = type ? name_of(*type) : std::nullopt;
    is_whole_ &= name.has_value();
    return name.value_or("?");
  }

  // C# writes the outermost array's brackets first: int[][,] is a vector of matrices.
  std::string array_name(TypeShape array) {
    std::string brackets;
    while (true) {
      brackets +=
          array.rank == 1 ? "[*]" : fmt::format("[{}]", std::string(std::max(array.rank, 1U) - 1, ','));
      const auto element = bytes_left_ > 0 ? read(array.element) : std::nullopt;
      if (!element || element->kind != TypeShape::Kind::Array) return name_of(array.element) + brackets;
      array = *element;
    }
  }

  ManagedState& state_;
  int64_t bytes_left_ = 4096;
  bool is_whole_ = true;
  bool met_collectible_ = false;
  std::set<uint64_t> module_ids_;
};

}  // namespace

FrameKind kind_of_assembly(std::string_view assembly_name) {
  const bool is_framework = assembly_name.starts_with("System.") || assembly_name.starts_with("Microsoft.");
  return is_framework ? FrameKind::Framework : FrameKind::Application;
}

Frame dynamic_method_frame(const std::string& name) {
  return {.name = name.empty() ? "[dynamic method]" : name,
          .kind = name.starts_with("IL_STUB_") ? FrameKind::Stub : FrameKind::Dynamic};
}

std::optional<NamedMethod> name_method(ManagedState& state, uint64_t method_desc) {
  const auto method = read_method(state.runtime, method_desc);
  if (!method) return std::nullopt;
  if (method->dynamic_name) {
    NamedMethod result{.frame = dynamic_method_frame(*method->dynamic_name),
                       .named = true,
                       .name_sources = {method_desc + state.runtime.layout.dynamic_method_name}};
    for (size_t offset = 0; offset <= method->dynamic_name->size(); offset += 8)
      result.name_sources.insert(method->dynamic_name_address + offset);
    return result;
  }
  auto result = name_method(state, *method);
  if (result) result->name_sources.insert(method_desc);
  return result;
}

std::optional<NamedMethod> name_method(ManagedState& state, const MethodShape& method) {
  const auto type = read_type(state.runtime, method.type);
  const auto metadata = type ? metadata_holding(state, *type, method.rid) : nullptr;
  if (!metadata) return std::nullopt;

  const std::string& assembly = metadata->assembly_name();
  NamedMethod result{
      {.kind = kind_of_assembly(assembly), .module = assembly}, false, metadata, type->module, method.rid};
  TypeNamer namer(state);
  const auto type_name = namer.raw_name_of(*type, *metadata);
  const auto name = metadata->method_name(type->rid, method.rid);
  result.named = type_name && name;
  if (type_name && name) {
    const auto arguments =
        namer.names_of(method.arguments, [&] { return metadata->method_parameters(method.rid); });
    result.frame.name = csharp_method_name(*type_name, *name, arguments);
  } else {
    result.frame.name = fmt::format("{}!0x06{:06x}", assembly, method.rid);
  }
  result.name_sources = namer.module_ids();
  return result;
}

std::optional<ResolvedType> name_type(ManagedState& state, uint64_t type_handle) {
  const auto type = read_type(state.runtime, type_handle);
  TypeNamer namer(state);
  auto name = type ? namer.name_of(*type) : std::nullopt;
  if (!name) return std::nullopt;
  return ResolvedType{*std::move(name), type->base_size, type->component_size,
                      type->collectible || namer.met_collectible() || !namer.is_whole(),
                      type->kind == TypeShape::Kind::Continuation};
}

}  // namespace clrprobe
