#include "profile/charges.h"

#include <algorithm>

#include "base/text.h"
#include "profile/markers.h"
#include "profile/ownership.h"

namespace clrprobe {
namespace {

bool is_of_aspnet(const Frame& frame) {
  return frame.name.starts_with("Microsoft.AspNetCore.") ||
         frame.name.starts_with("Microsoft.Extensions.Internal.ObjectMethodExecutor");
}

// ASP.NET calls an action through a method that it generates, and the JIT may inline the action into that.
bool stands_for_action(const Profile& profile, StackId stack, std::optional<FrameId> callee, Stacks view) {
  const Frame& frame = profile.frame(profile.leaf(stack));
  if (frame.kind != FrameKind::Dynamic || !frame.name.starts_with("lambda_method")) return false;
  // Others bind arguments, or make controllers and their services.
  if (callee && (is_of_aspnet(profile.frame(*callee)) ||
                 profile.frame(*callee).name.starts_with("Microsoft.Extensions.DependencyInjection.")))
    return false;
  for (stack = profile.caller(stack); stack != empty_stack; stack = profile.caller(stack)) {
    const Frame& caller = profile.frame(profile.leaf(stack));
    if (caller.is_in(view)) return caller.kind == FrameKind::Endpoint || is_of_aspnet(caller);
  }
  return false;
}

// The first format has another word for it.
bool is_unseen(const Frame& frame) {
  return frame.name == unseen_marker || frame.name == "[not sampled]";
}

// The innermost package, or else the innermost part of the framework that is more than its core.
std::string library_of(const Profile& profile, StackId stack, Stacks view) {
  const auto rank_of = [](const Frame& frame) {
    if (is_unseen(frame)) return 6;
    if (frame.kind == FrameKind::Application) return 5;
    if (frame.kind == FrameKind::Framework) return frame.module == "System.Private.CoreLib" ? 3 : 4;
    if (frame.kind == FrameKind::Runtime) return 2;
    return frame.kind == FrameKind::Type ? 0 : 1;
  };
  const Frame* best = nullptr;
  for (; stack != empty_stack; stack = profile.caller(stack)) {
    const Frame& frame = profile.frame(profile.leaf(stack));
    if (frame.is_in(view) && rank_of(frame) > (best ? rank_of(*best) : 0)) best = &frame;
  }
  if (!best) return "[no stack]";
  if (is_unseen(*best)) return unseen_marker;
  if (best->kind == FrameKind::Runtime)
    return best->module == "libclrjit.so" ? "the JIT compiler"
                                          : "the runtime's own threads, such as the GC's";
  return printable(best->module.empty() ? best->name : best->module);
}

std::string call_text(const Frame& frame, const std::string& type) {
  if (frame.kind == FrameKind::Runtime) return "the runtime";
  if (!is_managed(frame.kind)) return frame.name;
  std::string call = simple_method_name(method_name(frame));
  const size_t dot = call.find('.');
  if (dot == std::string::npos) return call;
  if (call.ends_with("..ctor") || call == "String.Ctor") return "new " + call.substr(0, dot);
  if (call.compare(dot, 5, ".get_") == 0) call.erase(dot + 1, 4);
  // As the user wrote it: an extension method has no class, and the type's own need not be said twice.
  const std::string_view owner(call.data(), dot);
  return owner.ends_with("Extensions") || owner == without_arguments(type) ? call.substr(dot + 1) : call;
}

std::string work_of(const Profile& profile, const Charge& charge) {
  constexpr size_t longest_whole_type = 32;
  std::string type = charge.type ? simple_type_name(profile.frame(*charge.type).name) : "";
  if (type.size() > longest_whole_type) type = without_arguments(type, "<…>");
  if (!charge.call) return printable(type);
  return printable(type + (type.empty() ? "via " : " via ") + call_text(profile.frame(*charge.call), type));
}

}  // namespace

Charge charge_of(const Profile& profile, StackId stack, Scope scope, Stacks view) {
  Charge charge;
  StackId innermost = empty_stack;
  for (; stack != empty_stack; stack = profile.caller(stack)) {
    const Frame& frame = profile.frame(profile.leaf(stack));
    if (!frame.is_in(view)) continue;
    if (frame.kind == FrameKind::Type) {
      charge.type = profile.leaf(stack);
      continue;
    }
    const bool pays = scope == Scope::AllCode
                          ? is_managed(frame.kind) || profile.info.frame_kinds_guessed
                          : frame.is_own() || stands_for_action(profile, stack, charge.call, view);
    if (pays) return {stack, charge.call, charge.type};
    if (innermost == empty_stack) innermost = stack;
    if (frame.kind != FrameKind::Stub && frame.kind != FrameKind::Marker) charge.call = profile.leaf(stack);
  }
  return {scope == Scope::AllCode ? innermost : empty_stack, std::nullopt, charge.type};
}

ChargeNamer::ChargeNamer(const Profile& profile)
    : profile_(profile), has_lines_(profile.info.are_lines_implied) {
  for (FrameId id = 0; id < profile.frame_count() && !has_lines_; ++id)
    has_lines_ = !line_label(profile.frame(id)).empty();
}

std::string ChargeNamer::line_or_reason(const Frame& frame) const {
  if (std::string line = line_label(frame); !line.empty()) return line;
  // A folded file has its lines in its names.
  if (const std::string name = method_name(frame); printable(frame.name).starts_with(name + " ("))
    return printable(frame.name).substr(name.size() + 2, frame.name.rfind(')') - name.size() - 2);
  if (frame.kind == FrameKind::Dynamic) return "[no line: generated code; your method may be inlined in it]";
  if (!has_lines_ || !is_managed(frame.kind)) return "";
  const auto assembly = profile_.info.assemblies.find(frame.module);
  if (assembly == profile_.info.assemblies.end() || !assembly->second.has_pdb)
    return frame.is_own() ? "[no line: no PDB]" : "";
  return frame.is_inferred ? "[no line: inlined]" : "[no line: the compilers kept none here]";
}

ChargeText ChargeNamer::operator()(const Charge& charge, StackId stack, Stacks view) const {
  if (charge.payer == empty_stack)
    return {outside_own_code, library_of(profile_, stack, view), work_of(profile_, charge)};
  const Frame& frame = profile_.frame(profile_.leaf(charge.payer));
  return {method_name(frame), line_or_reason(frame), work_of(profile_, charge)};
}

Scope usual_scope(const Profile& profile) {
  return has_own_code(profile) ? Scope::OwnCode : Scope::AllCode;
}

std::string without_arguments(std::string_view name, std::string_view in_their_place) {
  std::string result;
  int depth = 0;
  for (const char c : name) {
    if (c == '<' && depth++ == 0) result += in_their_place;
    if (depth == 0) result += c;
    depth -= c == '>' && depth > 0;
  }
  // An unpaired "<" is an operator's.
  return depth == 0 ? result : std::string(name);
}

std::string simple_type_name(std::string_view name) {
  std::string result;
  size_t word_start = 0;
  for (const char c : name) {
    // What follows generic arguments is a nested type.
    if (c == '.' && !result.ends_with('>')) {
      result.resize(word_start);
      continue;
    }
    result += c;
    if (std::string_view("<>,[] .").find(c) != std::string::npos) word_start = result.size();
  }
  return result.empty() ? std::string(name) : result;
}

std::string simple_method_name(std::string_view name) {
  std::string plain = without_arguments(name);
  // A lambda's name follows its method's, and a constructor's begins with a dot.
  size_t dot = plain.rfind('.', plain.find(".{") - 1);
  if (dot != std::string::npos && dot > 0 && plain[dot - 1] == '.') --dot;
  if (dot == std::string::npos || dot == 0) return plain;
  return plain.substr(plain.rfind('.', dot - 1) + 1);
}

}  // namespace clrprobe
