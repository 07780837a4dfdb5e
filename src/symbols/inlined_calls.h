#pragma once

#include <set>
#include <unordered_map>

#include "runtime/naming/il_offsets.h"
#include "runtime/naming/inline_map.h"
#include "symbols/method_il.h"
#include "symbols/symbolizer.h"

namespace clrprobe {

// Infers the frames that inlining has removed at a call. It searches the IL of the caller's statement, and of
// the methods that the runtime lists as inlined there, for ways to the callee. What all those ways share is
// the answer.
class InlinedCalls {
 public:
  // A recording looks at the application's calls, within a budget of time. A check looks at all.
  enum class Scope { OwnCode, AllCode };

  // `modules` are those known to have code. It may grow.
  InlinedCalls(Symbolizer& symbolizer, const std::set<uint64_t>& modules, Scope scope = Scope::OwnCode)
      : symbolizer_(symbolizer), modules_(modules), scope_(scope) {}

  // Reads the runtime's map, which otherwise happens when it is first needed.
  void prepare();

  // From the outermost in.
  std::vector<Frame> at_call(uint64_t return_address, uint64_t callee);
  // The same for the method that ASP.NET Core has compiled to call an action. That comes first, and alone if
  // the callee is 0 or no way leads to it.
  std::vector<Frame> in_action_caller(uint64_t dynamic_method, uint64_t callee);
  // The optimising JIT keeps no line for parts of a statement that it splits, nor from .NET 10 for one that
  // makes an array. This gives the caller's frame with the line, among those that the address can stand for,
  // that calls a method of that name or makes such an array ("Int64[]"), if there is just one.
  std::optional<Frame> with_line_of(uint64_t return_address, const std::string& deed);

 private:
  struct Method {
    NamedMethod named;
    MemberName member;
    std::optional<std::vector<std::pair<uint32_t, MemberName>>> calls;  // With their IL offsets.
  };
  struct Step {
    Method* method = nullptr;
    uint32_t il_offset = 0;
  };
  struct Search;

  // Null for a dynamic method.
  Method* method_at(uint64_t method_desc);
  const std::vector<std::pair<uint32_t, MemberName>>& calls_of(Method& method);
  std::vector<Method*> inlinees_of(uint64_t method_desc);
  void search_from(Method& method, const IlSpan& span, Search& search);
  std::vector<Frame> frames_of(const Search& search, size_t first);
  std::vector<uint32_t> offsets_of(const std::string& deed, Method& method);
  bool begin_work();
  void end_work();
  bool read_map_again();

  Symbolizer& symbolizer_;
  const std::set<uint64_t>& modules_;
  Scope scope_;
  InlineMap map_;
  MethodIl il_;
  std::unordered_map<uint64_t, std::optional<Method>> methods_;
  std::map<std::pair<uint64_t, uint64_t>, std::vector<Frame>> known_;
  std::map<std::pair<uint64_t, std::string>, std::optional<Frame>> known_lines_;
  uint64_t next_reading_ns_ = 0;
  uint64_t paid_until_ns_ = 0;
  uint64_t work_began_ns_ = 0;
};

}  // namespace clrprobe
