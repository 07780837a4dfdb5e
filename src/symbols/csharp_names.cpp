#include "symbols/csharp_names.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <span>
#include <string_view>

#include "base/text.h"

namespace clrprobe {
namespace {

// The compiler names what it makes up "<SOURCE>K__SUFFIX", where SOURCE is the member that it comes from,
// perhaps itself made up, and the letter K is one of Roslyn's GeneratedNameKind.
struct GeneratedName {
  std::string_view source;
  char kind = 0;
  std::string_view suffix;
};

constexpr char lambda_kind = 'b';
constexpr char closure_kind = 'c';
constexpr char state_machine_kind = 'd';
constexpr char anonymous_kind = 'f';
constexpr char local_function_kind = 'g';
constexpr char finally_kind = 'm';
constexpr char collection_kind = 'z';
constexpr char file_local_kind = 'F';
constexpr char special_method_kind = '$';

std::optional<GeneratedName> parse_generated(std::string_view name) {
  if (!name.starts_with('<')) return std::nullopt;
  int depth = 0;
  for (size_t i = 0; i < name.size(); ++i) {
    depth += static_cast<int>(name[i] == '<') - static_cast<int>(name[i] == '>');
    if (depth > 0) continue;
    const std::string_view rest = name.substr(i + 1);
    const size_t separator = rest.find("__");
    return GeneratedName{name.substr(1, i - 1), rest.empty() ? '\0' : rest.front(),
                         separator == std::string_view::npos ? "" : rest.substr(separator + 2)};
  }
  return std::nullopt;
}

std::string argument_list(std::span<const std::string> arguments) {
  return arguments.empty() ? "" : fmt::format("<{}>", fmt::join(arguments, ", "));
}

// `arguments` go after the name of the method that the programmer wrote.
std::string member_name(std::string_view name, const std::string& arguments) {
  const auto generated = parse_generated(name);
  if (!generated) return std::string(name) + arguments;
  const auto source = [&] { return member_name(generated->source, arguments); };
  const std::string_view suffix = generated->suffix;
  switch (generated->kind) {
    case lambda_kind:
      // The suffix is "METHOD_LAMBDA" or "LAMBDA", counting from 0.
      return fmt::format("{}.{{lambda#{}}}", source(),
                         parse_unsigned(suffix.substr(suffix.rfind('_') + 1)).value_or(0) + 1);
    case local_function_kind:
      return fmt::format("{}.{}", source(), suffix.substr(0, suffix.find('|')));
    case finally_kind:
      return "{finally}";
    case special_method_kind:
    case '\0':
      return source();
    default:
      return std::string(name) + arguments;
  }
}

// A type's name cannot hold the dots of a constructor or an explicit implementation.
std::string with_dots_restored(std::string_view name) {
  std::string restored(name);
  std::ranges::replace(restored, '-', '.');
  return restored;
}

struct TypePart {
  std::string_view name;
  std::string arguments;
};

// "List`1" takes one argument. The innermost type takes what is left.
std::vector<TypePart> share_out_arguments(const RawTypeName& type) {
  std::vector<TypePart> parts;
  std::span<const std::string> left = type.arguments;
  for (const std::string_view name : type.names) {
    const size_t mark = name.rfind('`');
    const auto arity = mark == std::string_view::npos ? std::nullopt : parse_unsigned(name.substr(mark + 1));
    const bool is_innermost = parts.size() + 1 == type.names.size();
    const size_t count = is_innermost ? left.size() : std::min<size_t>(arity.value_or(0), left.size());
    parts.push_back({arity ? name.substr(0, mark) : name, argument_list(left.first(count))});
    left = left.subspan(count);
  }
  return parts;
}

bool has_source(std::string_view name) {
  const auto generated = parse_generated(name);
  return generated && !generated->source.empty();
}

std::string closure_name(const GeneratedName& closure, const std::string& method,
                         const std::string& arguments) {
  const auto generated = parse_generated(method);
  if (!closure.suffix.starts_with("DisplayClass")) return "{lambdas}" + arguments;
  if (!generated || generated->source.empty()) return "{closure}" + arguments;
  return member_name(generated->source, arguments) + ".{closure}";
}

std::string qualified_name(const RawTypeName& type, std::optional<TypePart> method) {
  std::vector<std::string> pieces;
  if (!type.name_space.empty()) pieces.push_back(type.name_space);
  const std::vector<TypePart> parts = share_out_arguments(type);
  // A closure class stands between a type and its lambdas, and repeats a generic method's parameters.
  std::string closure_arguments;
  for (size_t i = 0; i < parts.size(); ++i) {
    const auto& [name, arguments] = parts[i];
    const bool is_innermost = i + 1 == parts.size();
    const GeneratedName generated = parse_generated(name).value_or(GeneratedName());
    if (generated.kind == closure_kind && generated.source.empty()) {
      if (is_innermost ? method && has_source(method->name) : has_source(parts[i + 1].name)) {
        closure_arguments = arguments;
      } else {
        pieces.push_back(closure_name(generated, type.closure_method, arguments));
      }
    } else if (generated.kind == state_machine_kind) {
      pieces.push_back(member_name(with_dots_restored(generated.source), closure_arguments + arguments));
      closure_arguments.clear();
      if (is_innermost && method && method->name == "MoveNext") {
        method.reset();
      } else {
        pieces.emplace_back("{state machine}");
      }
    } else if (generated.kind == anonymous_kind || generated.kind == collection_kind) {
      const std::string_view what =
          generated.suffix.starts_with("AnonymousType") ? "anonymous" : generated.suffix;
      pieces.push_back(fmt::format("{{{}}}{}", what, arguments));
    } else {
      const bool is_file_local = generated.kind == file_local_kind && !generated.suffix.empty();
      pieces.push_back(std::string(is_file_local ? generated.suffix : name) + arguments);
    }
  }
  if (method) pieces.push_back(member_name(method->name, closure_arguments) + method->arguments);
  return fmt::format("{}", fmt::join(pieces, "."));
}

}  // namespace

std::string csharp_type_name(const RawTypeName& type) {
  return qualified_name(type, std::nullopt);
}

std::string csharp_method_name(const RawTypeName& type, const std::string& method,
                               const std::vector<std::string>& arguments) {
  return qualified_name(type, TypePart{method, argument_list(arguments)});
}

bool is_closure_class(const std::string& name) {
  return name.starts_with("<>c__DisplayClass");
}

}  // namespace clrprobe
