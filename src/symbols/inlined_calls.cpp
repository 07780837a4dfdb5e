#include "symbols/inlined_calls.h"

#include <algorithm>

#include "arch/code_shapes.h"
#include "base/clock.h"

namespace clrprobe {
namespace {

// It may take this part of a core, and a minute's worth at once.
constexpr uint64_t time_for_each_worked_ns = 100;
constexpr uint64_t most_credit_ns = 60 * ns_per_second;
constexpr size_t max_remembered = 20'000;
constexpr size_t max_inline_depth = 12;

bool is_lambda(const MemberName& method) {
  return method.name.starts_with('<') && method.name.find(">b__") != std::string::npos;
}

}  // namespace

struct InlinedCalls::Search {
  // The first `agreed` steps of `way` are of the same methods in all ways, though perhaps at other calls.
  void add_way() {
    if (way.empty()) {
      way = steps;
      agreed = way.size();
      calls.resize(agreed);
    }
    size_t same = 0;
    for (; same < std::min(agreed, steps.size()) &&
           steps[same].method->named.frame.name == way[same].method->named.frame.name;
         ++same)
      calls[same].emplace(steps[same].method, steps[same].il_offset);
    agreed = same;
  }

  std::vector<Method*> inlinees;
  const Method* callee = nullptr;  // Null for a dynamic method.
  std::vector<Step> steps;
  std::vector<Step> way;
  size_t agreed = 0;
  std::vector<std::set<std::pair<Method*, uint32_t>>> calls;  // For each of those steps.
  size_t visits_left = 2000;
};

void InlinedCalls::prepare() {
  const auto pages = symbolizer_.keep_pages();
  map_.read(*symbolizer_.structures_for_listing(), modules_);
}

bool InlinedCalls::read_map_again() {
  if (monotonic_ns() < next_reading_ns_) return false;
  const uint64_t start_ns = monotonic_ns();
  prepare();
  next_reading_ns_ = monotonic_ns() + time_for_each_worked_ns / 4 * (monotonic_ns() - start_ns);
  return true;
}

bool InlinedCalls::begin_work() {
  if (methods_.size() > max_remembered) methods_.clear();
  if (known_.size() > max_remembered) known_.clear();
  if (known_lines_.size() > max_remembered) known_lines_.clear();
  work_began_ns_ = clock_ns(CLOCK_THREAD_CPUTIME_ID);
  paid_until_ns_ = std::max(paid_until_ns_, monotonic_ns());
  return scope_ == Scope::AllCode || paid_until_ns_ < monotonic_ns() + most_credit_ns;
}

void InlinedCalls::end_work() {
  paid_until_ns_ += time_for_each_worked_ns * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - work_began_ns_);
}

InlinedCalls::Method* InlinedCalls::method_at(uint64_t method_desc) {
  const auto [entry, is_new] = methods_.try_emplace(method_desc);
  std::optional<Method>& method = entry->second;
  if (is_new) {
    auto named = name_method(*symbolizer_.structures(), method_desc);
    const auto member = named && named->named && named->metadata
                            ? name_member(named->metadata->tables(), method_token(named->rid))
                            : std::nullopt;
    if (named && member) method = Method{*std::move(named), *member};
  }
  return method ? &*method : nullptr;
}

const std::vector<std::pair<uint32_t, MemberName>>& InlinedCalls::calls_of(Method& method) {
  if (method.calls) return *method.calls;
  auto& calls = method.calls.emplace();
  for (const auto& [offset, token] : il_.of(*symbolizer_.structures(), method.named).calls) {
    symbolizer_.structures();
    if (auto member = name_member(method.named.metadata->tables(), token))
      calls.emplace_back(offset, *std::move(member));
  }
  return calls;
}

std::vector<InlinedCalls::Method*> InlinedCalls::inlinees_of(uint64_t method_desc) {
  constexpr size_t max_inlinees = 1000;
  std::vector<Method*> inlinees;
  if (map_.inlinees_of(method_desc).size() > max_inlinees) return inlinees;
  for (const uint64_t inlinee : map_.inlinees_of(method_desc)) {
    if (Method* method = method_at(inlinee); method && std::ranges::count(inlinees, method) == 0)
      inlinees.push_back(method);
  }
  return inlinees;
}

void InlinedCalls::search_from(Method& method, const IlSpan& span, Search& search) {
  const bool is_under_way = std::ranges::count(search.steps, &method, &Step::method) > 0;
  if (is_under_way || search.visits_left == 0) return;
  search.visits_left = search.steps.size() < max_inline_depth ? search.visits_left - 1 : 0;
  search.steps.push_back({&method});
  for (const auto& [offset, called] : calls_of(method)) {
    if (!span.contains(offset)) continue;
    search.steps.back().il_offset = offset;
    const bool is_by_delegate = called.name == "Invoke";
    if (search.callee
            ? called.may_reach(search.callee->member) || (is_by_delegate && is_lambda(search.callee->member))
            : is_by_delegate)
      search.add_way();
    for (Method* inlinee : search.inlinees) {
      if (called.may_reach(inlinee->member) || (is_by_delegate && is_lambda(inlinee->member)))
        search_from(*inlinee, {}, search);
    }
  }
  search.steps.pop_back();
}

std::vector<Frame> InlinedCalls::frames_of(const Search& search, size_t first) {
  std::vector<Frame> frames;
  for (size_t i = first; i < search.agreed && search.visits_left > 0; ++i) {
    const Frame frame = symbolizer_.frame_at(search.way[i].method->named, search.way[i].il_offset);
    const bool is_one_line = std::ranges::all_of(search.calls[i], [&](const auto& call) {
      return symbolizer_.frame_at(call.first->named, call.second) == frame;
    });
    frames.push_back(is_one_line ? frame : search.way[i].method->named.frame);
    frames.back().is_inferred = true;
  }
  return frames;
}

std::vector<Frame> InlinedCalls::at_call(uint64_t return_address, uint64_t callee) {
  if (const auto known = known_.find({return_address, callee}); known != known_.end()) return known->second;
  if (!begin_work()) return {};
  const auto pages = symbolizer_.keep_pages();
  ManagedState& state = *symbolizer_.structures();
  const CodeBody body = state.code.body_at(return_address - 1).value_or(CodeBody());
  const bool may_have_inlinees = body.method != 0 && !body.precompiled && !body.collectible &&
                                 (!map_.inlinees_of(body.method).empty() ||
                                  has_unoptimized_prologue(state.runtime.memory, body.start) == false);
  if (may_have_inlinees && !map_.covers(body.start) && !read_map_again()) return {};

  std::vector<Frame>& frames = known_[{return_address, callee}];
  Search search{may_have_inlinees ? inlinees_of(body.method) : std::vector<Method*>()};
  const auto is_own = [this](const Method* method) {
    return scope_ == Scope::AllCode || method->named.frame.kind == FrameKind::Application;
  };
  Method* caller = search.inlinees.empty() ? nullptr : method_at(body.method);
  if (caller && (is_own(caller) || std::ranges::any_of(search.inlinees, is_own))) {
    search.callee = method_at(callee);
    search_from(*caller, il_statement_at(state.runtime.layout, body, return_address - 1), search);
    // The JIT may have moved the call to another statement.
    if (search.way.empty()) search_from(*caller, {}, search);
    frames = frames_of(search, 1);
  }
  end_work();
  return frames;
}

std::vector<uint32_t> InlinedCalls::offsets_of(const std::string& deed, Method& method) {
  std::vector<uint32_t> offsets;
  if (!deed.ends_with("[]")) {
    for (const auto& [offset, called] : calls_of(method)) {
      if (called.name == deed) offsets.push_back(offset);
    }
    return offsets;
  }
  for (const auto& [offset, token] : il_.of(*symbolizer_.structures(), method.named).new_arrays) {
    symbolizer_.structures();
    const std::string element = name_plain_type(method.named.metadata->tables(), token);
    if (element.empty() || element + "[]" == deed) offsets.push_back(offset);
  }
  return offsets;
}

std::optional<Frame> InlinedCalls::with_line_of(uint64_t return_address, const std::string& deed) {
  if (const auto known = known_lines_.find({return_address, deed}); known != known_lines_.end())
    return known->second;
  if (!begin_work()) return std::nullopt;
  ManagedState& state = *symbolizer_.structures();
  const CodeBody body = state.code.body_at(return_address - 1).value_or(CodeBody());
  const bool has_its_own_il =
      body.method != 0 && !body.collectible && (body.precompiled || !state.tiers.has_other_il(body));
  const IlSpan span = il_statement_at(state.runtime.layout, body, return_address - 1);
  const auto may_do_it = [&](Method* inlinee) {
    return inlinee->member.name != deed && !offsets_of(deed, *inlinee).empty();
  };
  std::vector<Frame> frames;
  if (Method* caller = has_its_own_il ? method_at(body.method) : nullptr) {
    for (const uint32_t offset : offsets_of(deed, *caller)) {
      if (span.contains(offset)) frames.push_back(symbolizer_.frame_at(caller->named, offset));
    }
  }
  const bool is_one_line = !frames.empty() && frames.front().line != 0 &&
                           std::ranges::count(frames, frames.front()) == std::ssize(frames) &&
                           std::ranges::none_of(inlinees_of(body.method), may_do_it);
  end_work();
  return known_lines_[{return_address, deed}] = is_one_line ? std::optional(frames.front()) : std::nullopt;
}

// It has no IL to be read, so the action is the application's one inlinee that no other calls. A freed method
// leaves its inlinees to the next with its MethodDesc, but those are mostly constructors and accessors.
std::vector<Frame> InlinedCalls::in_action_caller(uint64_t dynamic_method, uint64_t callee) {
  if (const auto known = known_.find({dynamic_method, callee}); known != known_.end()) return known->second;
  if (!begin_work() || (map_.inlinees_of(dynamic_method).empty() && !read_map_again())) return {};
  Search search{inlinees_of(dynamic_method)};
  std::vector<Method*> actions = search.inlinees;
  std::erase_if(actions, [&](const Method* method) {
    const std::string& name = method->member.name;
    const auto calls_it = [&](Method* other) {
      return other != method && std::ranges::any_of(calls_of(*other), [&](const auto& call) {
               return call.second.may_reach(method->member);
             });
    };
    return method->named.frame.kind != FrameKind::Application || name == ".ctor" ||
           name.starts_with("get_") || name.starts_with("set_") ||
           std::ranges::any_of(search.inlinees, calls_it);
  });
  std::vector<Frame>& frames = known_[{dynamic_method, callee}];
  if (actions.size() == 1) {
    search.callee = method_at(callee);
    if (search.callee) search_from(*actions.front(), {}, search);
    frames = frames_of(search, 0);
    // It also binds the arguments and writes the result.
    const bool is_outside = search.callee && (search.callee == actions.front() ||
                                              search.callee->named.frame.module.starts_with("Microsoft."));
    if (frames.empty() && !is_outside) {
      frames = {actions.front()->named.frame};
      frames.back().is_inferred = true;
    }
  }
  end_work();
  return frames;
}

}  // namespace clrprobe
