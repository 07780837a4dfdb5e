#include "symbols/perf_map_names.h"

#include <algorithm>

#include "base/text.h"
#include "symbols/csharp_names.h"
#include "symbols/managed_names.h"

namespace clrprobe {
namespace {

// Reads the syntax of Type.ToString(): "System.Collections.Generic.List`1+Enumerator[System.Byte[]]".
class TypeTextReader {
 public:
  explicit TypeTextReader(std::string_view text) : rest_(text) {}

  RawTypeName definition(int depth = 0) {
    constexpr int max_depth = 32;
    RawTypeName type{.names = {""}};
    while (!rest_.empty() && std::string_view("[],*&").find(rest_.front()) == std::string_view::npos) {
      if (take("+")) {
        type.names.emplace_back();
        continue;
      }
      if (rest_.size() > 1) take("\\");
      type.names.back() += rest_.front();
      rest_.remove_prefix(1);
    }
    std::string& outermost = type.names.front();
    if (const size_t dot = outermost.rfind('.', outermost.find('<')); dot != std::string::npos) {
      type.name_space = outermost.substr(0, dot);
      outermost.erase(0, dot + 1);
    }
    if (depth < max_depth && !at_array() && take("[")) {
      do {
        type.arguments.push_back(argument(depth + 1));
      } while (take(","));
      take("]");
    }
    return type;
  }

 private:
  std::string argument(int depth) {
    std::string name = csharp_type_name(definition(depth));
    std::string brackets;
    while (take("*")) name += '*';
    while (at_array()) {
      const std::string_view rank = rest_.substr(0, std::min(rest_.find(']'), rest_.size() - 1) + 1);
      brackets.insert(0, rank);
      rest_.remove_prefix(rank.size());
    }
    return name + brackets;
  }

  bool at_array() const {
    return rest_.starts_with("[]") || rest_.starts_with("[,") || rest_.starts_with("[*");
  }

  bool take(std::string_view prefix) {
    const bool present = rest_.starts_with(prefix);
    if (present) rest_.remove_prefix(prefix.size());
    return present;
  }

  std::string_view rest_;
};

// The opening parenthesis of the parameters. A dynamic method's name may hold parentheses too.
size_t parameters_start(std::string_view member) {
  int depth = 0;
  for (size_t i = member.rfind(')') + 1; i-- > 0;) {
    depth += static_cast<int>(member[i] == ')') - static_cast<int>(member[i] == '(');
    if (depth == 0) return i;
  }
  return std::string_view::npos;
}

}  // namespace

PerfMapName parse_perf_map_name(std::string_view text) {
  constexpr size_t missing = std::string_view::npos;
  if (text.starts_with("stub<") || text.starts_with("stub "))
    return {{.name = "[stub]", .kind = FrameKind::Stub}};
  const size_t separator = text.find("::");
  const size_t assembly_end = text.rfind("] ", separator);
  const size_t assembly_start = text.rfind(" [", assembly_end);
  const std::string_view member = separator == missing ? "" : text.substr(separator + 2);
  const size_t parameters = parameters_start(member);
  if (assembly_end == missing || assembly_start == missing || parameters == missing) {
    return {{.name = std::string(text), .kind = FrameKind::Dynamic}};
  }

  const std::string method(member.substr(0, parameters));
  const std::string_view type = text.substr(assembly_end + 2, separator - assembly_end - 2);
  const std::string assembly(text.substr(assembly_start + 2, assembly_end - assembly_start - 2));
  const std::string_view suffix = member.substr(member.rfind(')') + 1);
  PerfMapName result;
  if (suffix.starts_with('[') && suffix.ends_with(']')) result.tier = suffix.substr(1, suffix.size() - 2);
  if (type == "dynamicClass" || type == "ILStubClass") {
    result.frame = dynamic_method_frame(method);
  } else {
    result.frame = {.name = csharp_method_name(TypeTextReader(type).definition(), method),
                    .kind = kind_of_assembly(assembly),
                    .module = assembly};
  }
  return result;
}

}  // namespace clrprobe
