#include "heap/idle_threads.h"

#include "arch/unwinding.h"
#include "profile/idle_stacks.h"

namespace clrprobe {

const IdleThreads::Code& IdleThreads::code_at(CodeAddress at) {
  const auto [entry, is_new] = known_.try_emplace(at.inside_instruction());
  if (is_new)
    entry->second = {table_.intern(target_.symbolizer().code_at(at).frame), target_.symbolizer().rule_at(at)};
  return entry->second;
}

bool IdleThreads::contains(const ThreadStack& stack) {
  using Kind = UnwindRule::Kind;
  constexpr int max_frames = 32;
  CodeAddress at{stack.next_instruction};
  uint64_t stack_pointer = stack.start;
  uint64_t frame_pointer = 0;
  const auto saved = [&](int32_t below) {
    return target_.process().read<uint64_t>(stack_pointer - below).value_or(0);
  };
  StackId from_leaf = empty_stack;
  for (int depth = 0; depth < max_frames && at.address != 0; ++depth) {
    auto [frame, rule] = code_at(at);
    // The kernel tells no frame pointer, so there is none until a frame has saved it.
    if (rule && rule->kind == Kind::FromFramePointer && frame_pointer == 0)
      rule = rule_by_return_path(target_.process(), at.address, at.is_return_address);
    from_leaf = table_.push(from_leaf, frame);
    if (rule && rule->kind == Kind::Root) return is_idle_and_owns_nothing(table_, from_leaf);
    if (!rule || rule->saved_return_address == 0 || rule->kind > Kind::FromFramePointer) break;
    stack_pointer = (rule->kind == Kind::FromFramePointer ? frame_pointer : stack_pointer) + rule->cfa_offset;
    if (stack_pointer <= stack.start || stack_pointer > stack.end) break;
    if (rule->saved_frame_pointer != 0) frame_pointer = saved(rule->saved_frame_pointer);
    at = {saved(rule->saved_return_address) & return_address_mask(), true};
  }
  return false;
}

}  // namespace clrprobe
