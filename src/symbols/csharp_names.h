#pragma once

#include <string>
#include <vector>

namespace clrprobe {

// A type as metadata has it: {"Shop", {"Cart`1", "<AddAsync>d__3"}, {"System.Int32"}}.
struct RawTypeName {
  std::string name_space;
  std::vector<std::string> names;      // The outermost enclosing type first.
  std::vector<std::string> arguments;  // Of all of them, already written out.
  std::string closure_method;          // Of a closure class, one of its methods: "<Add>b__0".
};

// "Shop.Cart<System.Int32>.AddAsync.{state machine}"
std::string csharp_type_name(const RawTypeName& type);

// "Shop.Cart<System.Int32>.AddAsync" for that type's MoveNext; "Shop.Cart.Add.{lambda#1}" for a lambda.
std::string csharp_method_name(const RawTypeName& type, const std::string& method,
                               const std::vector<std::string>& arguments = {});

bool is_closure_class(const std::string& name);

}  // namespace clrprobe
