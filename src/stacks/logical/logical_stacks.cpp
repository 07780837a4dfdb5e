#include "stacks/logical/logical_stacks.h"

#include <algorithm>

#include "bpf/chain.h"
#include "stacks/logical/plumbing.h"

#include "profile/charges.h"

namespace clrprobe {

std::optional<std::string> LogicalStacks::obstacle(const Target& target) {
  if (!target.has_runtime()) return "it is not a .NET process";
  if (target.runtime().version().major < 8) return "logical stacks need .NET 8 or later";
  const ManagedState* state = target.symbolizer().structures();
  const bool is_known = state && state->runtime.layout.type_parent == 8 * TYPE_PARENT_WORD &&
                        state->runtime.layout.type_canonical == 8 * TYPE_CANONICAL_WORD;
  return is_known ? std::nullopt
                  : std::optional("this runtime's types are not laid out as clrprobe knows them");
}

LogicalStacks::LogicalStacks(const Target& target, uint32_t target_id, std::span<AsyncSet> sets,
                             CodeCache& code, StackTable& table)
    : table_(table),
      code_(code),
      has_lines_(target.symbolizer().has_lines()),
      async_(target.symbolizer(), sets, target_id),
      reader_(target.process(), target.symbolizer(), async_),
      chains_(target.symbolizer(), async_, reader_, code, table),
      inlined_(target.symbolizer(), async_.types().modules()) {
  async_.teach_all();
  inlined_.prepare();
}

void LogicalStacks::clear() {
  chains_.clear();
  variants_.clear();
}

AsyncMethod LogicalStacks::method_of(const CachedCode& code) {
  return code.method == 0 || code.can_be_freed || !is_managed(code.kind) ? AsyncMethod()
                                                                         : async_.method_at(code.method);
}

// The innermost frame whose caller is plainly not its logical one; past the end if there is none.
size_t LogicalStacks::first_resumed(const std::vector<CachedCode>& frames) {
  constexpr size_t inline_reach = 6;
  const auto frame_at = [&](size_t index) -> const Frame& { return table_.frame(frames[index].frame); };
  for (size_t i = 0; i < frames.size(); ++i) {
    const AsyncMethod method = method_of(frames[i]);
    if (method.kind == ANCHOR_DISPATCHER || method.kind == ANCHOR_REQUEST_LOOP ||
        is_box_resuming(frame_at(i)))
      return i;
    if (method.is_machine && i + 1 < frames.size() && resumes_machines(frame_at(i + 1))) return i;
    if (method.kind != ANCHOR_TASK) continue;
    bool is_inline = false;
    for (size_t outer = i + 1; outer < std::min(frames.size(), i + inline_reach + 1); ++outer)
      is_inline |= runs_task_inline(frame_at(outer));
    if (!is_inline) return i;
  }
  return frames.size();
}

std::vector<Frame> LogicalStacks::inlined_at(const Sample& sample, const std::vector<CachedCode>& frames,
                                             size_t index) {
  const CachedCode& caller = frames[index];
  const bool has_callee = index > 0 && is_managed(frames[index - 1].kind) &&
                          frames[index - 1].depth + 1 == caller.depth && !frames[index - 1].is_helper;
  const uint64_t callee = has_callee ? frames[index - 1].method : 0;
  if (caller.method == 0 ||
      (has_callee && frames[index - 1].can_be_freed && frames[index - 1].kind != FrameKind::Dynamic))
    return {};
  if (caller.kind == FrameKind::Dynamic) {
    const bool calls_action = table_.frame(caller.frame).name.starts_with("lambda_method") &&
                              index + 1 < frames.size() &&
                              is_web_framework(table_.frame(frames[index + 1].frame));
    return calls_action ? inlined_.in_action_caller(caller.method, callee) : std::vector<Frame>();
  }
  const CodeAddress at = code_address_of(sample.frames[caller.depth]);
  return callee != 0 && at.is_return_address && !caller.can_be_freed ? inlined_.at_call(at.address, callee)
                                                                     : std::vector<Frame>();
}

bool LogicalStacks::may_have_better_line(const CachedCode& code) const {
  return has_lines_ && code.kind == FrameKind::Application && !code.can_be_freed &&
         table_.frame(code.frame).il_offset < 0;
}

FrameId LogicalStacks::with_line_of(uint64_t sample_frame, FrameId frame, const std::string& deed) {
  const CodeAddress at = code_address_of(sample_frame);
  const auto better = at.is_return_address ? inlined_.with_line_of(at.address, deed) : std::nullopt;
  return better ? table_.intern(*better) : frame;
}

StackId LogicalStacks::with_line_of_array(const Sample& sample, StackId stack, FrameId type) {
  if (!has_lines_ || stack == empty_stack ||
      table_.frame(table_.leaf(stack)).kind != FrameKind::Application ||
      !table_.frame(type).name.ends_with("[]"))
    return stack;
  for (const uint64_t address : sample.frames) {
    const CachedCode code = code_.at(address, sample.time_ns);
    if (code.frame != table_.leaf(stack)) continue;
    if (!may_have_better_line(code)) break;
    return table_.push(table_.caller(stack),
                       with_line_of(address, code.frame, simple_type_name(table_.frame(type).name)));
  }
  return stack;
}

// From the leaf up. Those past the cut are the thread's alone.
std::vector<LogicalStacks::Strand> LogicalStacks::physical_strands(const Sample& sample,
                                                                   const std::vector<CachedCode>& frames,
                                                                   size_t cut) {
  std::vector<Strand> strands;
  for (size_t i = 0; i < frames.size(); ++i) {
    const std::vector<Frame> inlined =
        i <= cut && is_managed(frames[i].kind) ? inlined_at(sample, frames, i) : std::vector<Frame>();
    for (auto frame = inlined.rbegin(); frame != inlined.rend(); ++frame)
      strands.push_back({table_.intern(*frame), Stacks::Logical});
    const bool is_named_after_action = frames[i].kind == FrameKind::Dynamic && !inlined.empty();
    const AsyncMethod method = method_of(frames[i]);
    const bool is_hidden = i > cut || is_named_after_action || (method.kind == ANCHOR_REQUEST_LOOP && i > 0);
    FrameId frame = frames[i].frame;
    if (i > 0 && is_managed(frames[i - 1].kind) && may_have_better_line(frames[i])) {
      const std::string callee =
          simple_method_name(inlined.empty() ? table_.frame(frames[i - 1].frame).name : inlined.front().name);
      frame = with_line_of(sample.frames[frames[i].depth], frame, callee.substr(callee.rfind('.') + 1));
    }
    strands.push_back({frame, is_hidden ? std::optional(Stacks::Physical) : std::nullopt, method});
  }
  return strands;
}

namespace {

template <typename Strand>
bool is_logical(const Strand& strand) {
  return strand.only_in != Stacks::Physical;
}

// One that was only the logical view's is then in neither.
template <typename Strand>
void hide_from_logical(Strand& strand) {
  if (strand.only_in == Stacks::Logical) strand.frame = UINT32_MAX;
  strand.only_in = Stacks::Physical;
}

}  // namespace

void LogicalStacks::hide_plumbing(std::vector<Strand>& strands) const {
  const auto frame_of = [this](const Strand& strand) -> const Frame& { return table_.frame(strand.frame); };
  const auto is_work = [&](const Strand& strand) {
    const Frame& frame = frame_of(strand);
    return is_logical(strand) && is_managed(frame.kind) && !is_plumbing(frame) &&
           !frame.name.starts_with("System.Threading.") && !frame.name.starts_with("Interop.");
  };
  // A worker that looks for work has nothing else to show.
  if (std::ranges::none_of(strands, is_work)) return;
  const Strand* callee = nullptr;
  bool is_under_pool = false;
  for (Strand& strand : strands) {
    if (!is_logical(strand)) continue;
    const Frame& frame = frame_of(strand);
    // An async method is entered through a stub or a thunk of its own name.
    const bool is_entrance =
        callee && !strand.method.is_machine && frame.name == frame_of(*callee).name &&
        (callee->method.is_machine || (strand.method.rid != 0 && strand.method.rid == callee->method.rid &&
                                       strand.method.desc != callee->method.desc));
    // So is an iterator, by MoveNextAsync.
    const bool is_pull = callee && callee->method.is_machine &&
                         frame.name.starts_with(frame_of(*callee).name + ".{state machine}.");
    const bool is_hidden = is_entrance || is_pull || is_plumbing(frame) ||
                           (is_under_pool && frame.name.starts_with("System.Threading.Thread."));
    is_under_pool =
        frame.name.starts_with("System.Threading.PortableThreadPool.") || (is_under_pool && is_hidden);
    if (is_hidden) {
      hide_from_logical(strand);
    } else {
      callee = &strand;
    }
  }
}

// The way through the middleware differs with which of its methods have been suspended. Without it, an action
// has one place under its endpoint.
void LogicalStacks::hide_web_framework(std::vector<Strand>& strands) const {
  bool is_above_own_code = false;
  for (Strand& strand : strands) {
    if (!is_logical(strand)) continue;
    const Frame& frame = table_.frame(strand.frame);
    const bool is_glue = is_web_framework(frame) ||
                         (frame.kind == FrameKind::Dynamic && frame.name.starts_with("lambda_method"));
    is_above_own_code |= frame.kind == FrameKind::Application && !is_glue;
    if (is_above_own_code && is_glue) hide_from_logical(strand);
  }
}

FrameId LogicalStacks::variant_of(const Strand& strand) {
  if (!strand.only_in) return strand.frame;
  const auto [entry, is_new] =
      variants_.try_emplace(uint64_t{strand.frame} << 1 | (strand.only_in == Stacks::Logical));
  if (!is_new) return entry->second;
  Frame frame = table_.frame(strand.frame);
  frame.only_in = strand.only_in;
  return entry->second = table_.intern(frame);
}

BothViews LogicalStacks::finish(std::vector<Strand> strands, const Awaiters& awaiters) {
  for (const FrameId frame : awaiters.frames)
    strands.push_back({frame, Stacks::Logical, {.is_machine = true}});
  hide_plumbing(strands);
  if (awaiters.root && awaiters.root->kind == FrameKind::Endpoint) hide_web_framework(strands);
  const auto outermost = std::find_if(strands.rbegin(), strands.rend(), is_logical<Strand>);
  // The main thread blocks on an async Main, which is the root before its first await too.
  const bool is_main = awaiters.root && awaiters.root->name == blocked_awaiter_marker &&
                       outermost != strands.rend() && table_.frame(outermost->frame).name.ends_with(".Main");
  if (awaiters.root && !is_main) strands.push_back({table_.intern(*awaiters.root), Stacks::Logical});
  BothViews views{.is_final = awaiters.is_final};
  for (auto strand = strands.rbegin(); strand != strands.rend(); ++strand) {
    if (strand->frame != UINT32_MAX) views.frames.push_back(variant_of(*strand));
  }
  return views;
}

BothViews LogicalStacks::weave(const Sample& sample, const std::vector<CachedCode>& frames) {
  size_t cut = first_resumed(frames);
  const size_t anchor =
      sample.chain && sample.chain->frame != 0
          ? std::ranges::find(frames, sample.chain->frame_index, &CachedCode::depth) - frames.begin()
          : frames.size();
  Awaiters awaiters;
  if (anchor < frames.size() && anchor <= cut) {
    cut = anchor;
    awaiters = chains_.name(*sample.chain, method_of(frames[anchor]));
  } else if (cut < frames.size()) {
    const uint64_t frame = sample.frames[frames[cut].depth];
    // It teaches BPF again, if the entry was pushed out.
    async_.anchor_at(code_address_of(frame).inside_instruction());
    awaiters = sample.chain && sample.chain->passed_frame == frame ? Awaiters::none() : Awaiters::not_read();
  }
  return finish(physical_strands(sample, frames, cut), awaiters);
}

BothViews LogicalStacks::of_pending(const Chain& chain) {
  return finish({}, chains_.name(chain, std::nullopt));
}

}  // namespace clrprobe
