// Checks inferred frames against the JIT's own record, in a process that runs with DOTNET_RichDebugInfo=1.
//   inlining PID    a line for each direct call in inlined code: verdict, caller, inferred frames, callee
// The record maps code to the inlinee whose statement began last, which at a call is often that of an
// argument. So it counts only where that inlinee, or one around it, has such a call. Elsewhere the frames
// must be a path of its tree.

#include <fmt/format.h>

#include <deque>

#include "arch/code_shapes.h"
#include "runtime/runtime.h"
#include "symbols/inlined_calls.h"

namespace clrprobe {
namespace {

// As NibbleReader, in inc/nibblestream.h.
class Nibbles {
 public:
  explicit Nibbles(std::vector<uint8_t> bytes) : bytes_(std::move(bytes)) {}

  uint32_t number() {
    uint32_t value = 0;
    for (uint32_t nibble = 8; nibble & 8;) {
      nibble = take();
      value = value << 3 | (nibble & 7);
    }
    return value;
  }
  int32_t signed_number() {
    const uint32_t value = number();
    return static_cast<int32_t>(value >> 1) * (value & 1 ? -1 : 1);
  }
  uint64_t pointer() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 4) value |= uint64_t{take()} << shift;
    return value;
  }

 private:
  uint32_t take() {
    const size_t at = next_++;
    return bytes_.at(at / 2) >> (at % 2 * 4) & 15;
  }
  std::vector<uint8_t> bytes_;
  size_t next_ = 0;
};

struct RichInfo {
  struct Node {
    uint64_t method = 0;
    size_t parent = 0;
  };

  std::vector<Node> nodes;
  std::map<uint64_t, size_t> node_from;  // By address.
};

RichInfo read_rich_info(const CodeBody& body) {
  constexpr uint8_t only_rich = 2;
  RichInfo info;
  if (body.debug_info.read<uint8_t>(0) != only_rich) return info;
  Nibbles stream(body.debug_info.bytes(5, body.debug_info.read<uint32_t>(1).value_or(0)));
  info.nodes.resize(stream.number());
  const uint32_t mappings = stream.number();
  std::vector<std::pair<size_t, size_t>> links;
  int32_t child = 0;
  int32_t sibling = 0;
  for (RichInfo::Node& node : info.nodes) {
    node.method = stream.pointer();
    stream.signed_number();
    child += stream.signed_number();
    sibling += stream.signed_number();
    links.emplace_back(child, sibling);
  }
  for (size_t parent = 0; parent < links.size(); ++parent) {
    for (size_t at = links[parent].first; at != 0; at = links.at(at).second)
      info.nodes.at(at).parent = parent;
  }
  uint64_t address = body.start;
  int32_t node = 0;
  for (uint32_t i = 0; i < mappings; ++i) {
    address += stream.number();
    info.node_from[address] = node += stream.signed_number();
    stream.signed_number();
    stream.number();
  }
  return info;
}

// 0 unless it is a direct call of a method.
uint64_t callee_of(const Process& process, Symbolizer& symbolizer, const Instruction& call) {
  uint64_t target = call.target().value_or(
      process.read<uint64_t>(call.operands[0].fixed_address().value_or(0)).value_or(0));
  for (int hop = 0; hop < 4 && target != 0; ++hop) {
    const ResolvedCode code = symbolizer.code_at({target});
    if (code.frame.kind != FrameKind::Stub) return code.method;
    const StubTarget stub = decode_stub(process, target);
    if (stub.method != 0) return stub.method;
    target = stub.next;
  }
  return 0;
}

// The record has shared code under one of its instantiations.
std::string without_arguments(const std::string& name) {
  std::string plain;
  int depth = 0;
  for (const char c : name) {
    depth += c == '<';
    if (depth == 0) plain += c;
    depth -= c == '>';
  }
  return plain;
}

void print_calls(const Process& process) {
  const auto runtime = Runtime::find(process);
  Symbolizer symbolizer(process, runtime.get(), {});
  const auto state = ManagedState::require(*runtime);
  const auto name_of = [&](uint64_t method) { return name_method(*state, method).value_or(NamedMethod()); };
  MethodIl il;
  const auto has_call = [&](uint64_t caller, uint64_t callee) {
    const NamedMethod from = name_of(caller);
    const NamedMethod to = name_of(callee);
    const auto wanted = to.metadata ? name_member(to.metadata->tables(), method_token(to.rid)) : std::nullopt;
    return wanted && std::ranges::any_of(il.of(*state, from).calls, [&](const IlBody::Call& call) {
             return name_member(from.metadata->tables(), call.token)
                 .value_or(MemberName())
                 .may_reach(*wanted);
           });
  };
  const auto bodies = state->code.methods(
      SIZE_MAX, [](const CodeRange& range) { return range.kind == CodeRange::Kind::JitHeap; });
  std::set<uint64_t> modules;
  for (const CodeBody& each : bodies) modules.insert(name_of(each.method).module);
  InlinedCalls inlined(symbolizer, modules, InlinedCalls::Scope::AllCode);
  inlined.prepare();

  for (const CodeBody& each : bodies) {
    const CodeBody body = state->code.body_at(each.start).value_or(CodeBody());
    const RichInfo rich = read_rich_info(body);
    if (rich.nodes.size() < 2) continue;
    for (const Instruction& call :
         decode_instructions(process.read_bytes(body.start, body.size), body.start)) {
      const uint64_t callee = call.operation == Operation::Call ? callee_of(process, symbolizer, call) : 0;
      const auto after = rich.node_from.upper_bound(call.address);
      if (callee == 0 || after == rich.node_from.begin()) continue;
      std::vector<std::string> inferred;
      for (const Frame& frame : inlined.at_call(call.end(), callee))
        inferred.push_back(without_arguments(frame.name));
      size_t recorded = std::prev(after)->second;
      while (recorded != 0 && !has_call(rich.nodes[recorded].method, callee))
        recorded = rich.nodes[recorded].parent;
      const auto agrees_with = [&](size_t node) {
        std::deque<std::string> path;
        for (; node != 0; node = rich.nodes[node].parent)
          path.push_front(without_arguments(name_of(rich.nodes[node].method).frame.name));
        return path.size() >= inferred.size() && std::equal(inferred.begin(), inferred.end(), path.begin());
      };
      const bool is_recorded = has_call(rich.nodes[recorded].method, callee);
      bool agrees = is_recorded && agrees_with(recorded);
      for (size_t node = 0; !is_recorded && node < rich.nodes.size(); ++node) agrees |= agrees_with(node);
      if (inferred.empty() && is_recorded && recorded == 0) continue;
      fmt::print("{}\t{}\t{}\t{}\n",
                 inferred.empty() ? "none"
                 : !agrees        ? "contradicts"
                 : is_recorded    ? "agrees"
                                  : "in tree",
                 name_of(body.method).frame.name, fmt::join(inferred, ";"), name_of(callee).frame.name);
    }
  }
}

}  // namespace
}  // namespace clrprobe

int main(int argc, char** argv) try {
  clrprobe::print_calls(clrprobe::Process(std::stoi(std::vector<std::string>(argv, argv + argc).at(1))));
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
