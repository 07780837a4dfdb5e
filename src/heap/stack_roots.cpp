#include "heap/stack_roots.h"

#include <span>

#include "profile/idle_stacks.h"
#include "runtime/naming/runtime_memory.h"
#include "symbols/walk_rule.h"

namespace clrprobe {
namespace {

struct StackCopy {
  uint64_t start = 0;
  std::vector<uint64_t> words;

  uint64_t end() const { return start + 8 * words.size(); }
  uint64_t at(uint64_t address) const {
    return address >= start && address < end() ? words[(address - start) / 8] : 0;
  }
  std::span<const uint64_t> between(uint64_t from, uint64_t to) const {
    return std::span(words).subspan((from - start) / 8, (to - from) / 8);
  }
};

struct WalkedFrame {
  const StackCode::Site* site = nullptr;
  WalkPosition position{};
  uint64_t end = 0;  // Its caller's stack pointer.
};

struct WalkedStack {
  std::vector<WalkedFrame> frames;  // From the leaf.
  bool is_whole = false;
};

WalkedStack walk(const Memory& memory, StackCode& code, const StackCopy& stack, uint64_t next_instruction) {
  using Kind = UnwindRule::Kind;
  WalkedStack walked;
  for (WalkPosition position{next_instruction, stack.start};
       position.frame != 0 && walked.frames.size() < MAX_FRAMES;) {
    const CodeAddress at{position.frame, !walked.frames.empty()};
    const StackCode::Site& site = code.site_at(at);
    std::optional<UnwindRule> rule = site.rule;
    // The kernel tells no frame pointer, so there is none until a frame has saved it.
    if (rule ? rule->kind == Kind::FromFramePointer && position.frame_pointer == 0 : site.is_native)
      rule = rule_by_return_path(memory, at.address, at.is_return_address);
    walked.is_whole = rule && rule->kind == Kind::Root;
    if (!rule || rule->saved_return_address == 0 || rule->kind > Kind::FromFramePointer) break;
    const UnwindStep step = unwind_step(walk_rule_of(*rule), &position);
    if (!leads_up(step, position.stack_pointer) || step.stack_pointer > stack.end()) break;
    // Where a method has one, it points at that of its caller.
    if (site.is_managed && position.frame_pointer == 0) position.frame_pointer = step.frame_pointer_at;
    walked.frames.push_back({&site, position, step.stack_pointer});
    position = {stack.at(step.return_address_at) & return_address_mask(), step.stack_pointer,
                step.frame_pointer_at ? stack.at(step.frame_pointer_at) : position.frame_pointer};
  }
  return walked;
}

// A method that calls native code notes its stack pointer and its place side by side, for the GC. Precompiled
// code does so a few instructions early.
std::optional<uint64_t> place_of_native_call(const StackCopy& stack, const WalkedFrame& frame) {
  constexpr uint64_t max_bytes_early = 128;
  const auto words = stack.between(frame.position.stack_pointer, frame.end);
  for (size_t i = 1; i < words.size(); ++i) {
    const uint64_t place = words[i] & return_address_mask();
    if (words[i - 1] == frame.position.stack_pointer && place > frame.site->method_start &&
        frame.position.frame - place < max_bytes_early)
      return place;
  }
  return std::nullopt;
}

class RootFinder {
 public:
  RootFinder(StackCode& code, const StackCopy& stack) : code_(code), stack_(stack), done_to_(stack.start) {}

  void add(const WalkedFrame& frame) {
    const StackCode::Site* site = frame.site;
    if (!site->is_managed) return;
    // Such a method has saved all registers itself. Any other may have called a helper of the runtime, whose
    // frames then have its registers and arguments somewhere.
    const auto native_call =
        done_to_ < frame.position.stack_pointer ? place_of_native_call(stack_, frame) : std::nullopt;
    if (native_call) {
      site = &code_.site_at({*native_call, true});
    } else {
      guess_to(frame.position.stack_pointer);
    }
    done_to_ = frame.position.stack_pointer;
    registers_[arch::frame_pointer] = frame.position.frame_pointer;
    // A forged table could make each small frame cost much.
    constexpr size_t slots_outside_frame = 256;
    if (site->live && site->live->size() <= (frame.end - done_to_) / 8 + slots_outside_frame) {
      for (const GcSlot& slot : *site->live) words_.live.push_back(value_of(slot, frame));
    } else {
      guess_to(frame.end);
    }
    done_to_ = frame.end;
    for (const auto& [reg, below] : site->saved) registers_[reg] = stack_.at(frame.end - below);
  }

  // Whatever started the thread's first method holds nothing of note.
  StackWords finish(bool is_whole) {
    if (!is_whole) guess_to(stack_.end());
    return std::move(words_);
  }

 private:
  void guess_to(uint64_t end) {
    const auto words = stack_.between(done_to_, end);
    words_.guessed.insert(words_.guessed.end(), words.begin(), words.end());
    // Those frames may have kept or replaced each register.
    if (!words.empty()) {
      for (const auto& [reg, value] : std::exchange(registers_, {})) words_.guessed.push_back(value);
    }
  }

  uint64_t value_of(const GcSlot& slot, const WalkedFrame& frame) const {
    switch (slot.base) {
      case GcSlot::Base::CallersStackPointer:
        return stack_.at(frame.end + slot.offset);
      case GcSlot::Base::StackPointer:
        return stack_.at(frame.position.stack_pointer + slot.offset);
      case GcSlot::Base::FramePointer:
        return stack_.at(frame.position.frame_pointer + slot.offset);
      case GcSlot::Base::Register:
        break;
    }
    const auto known = registers_.find(static_cast<Register>(slot.offset));
    return known == registers_.end() ? 0 : known->second;
  }

  StackCode& code_;
  const StackCopy& stack_;
  uint64_t done_to_;
  std::map<Register, uint64_t> registers_;  // As the next frame has them.
  StackWords words_;
};

}  // namespace

StackWords StackRoots::words_of(const ThreadStack& stack) {
  const StackCopy copy{stack.start,
                       RuntimeMemory{process_}.array<uint64_t>(stack.start, (stack.end - stack.start) / 8)};
  if (!is_still_blocked(process_, stack)) return {.guessed = copy.words};
  const WalkedStack walked = walk(process_, code_, copy, stack.next_instruction);
  // A catch or finally block has its variables in another frame, which the method's table does not know of.
  if (std::ranges::any_of(walked.frames, [](const WalkedFrame& each) { return each.site->is_funclet; }))
    return {.guessed = copy.words};

  RootFinder finder(code_, copy);
  StackId from_leaf = empty_stack;
  for (const WalkedFrame& frame : walked.frames) {
    finder.add(frame);
    from_leaf = code_.table().push(from_leaf, frame.site->frame);
  }
  StackWords words = finder.finish(walked.is_whole);
  if (walked.is_whole && is_idle_and_owns_nothing(code_.table(), from_leaf)) words.guessed.clear();
  return words;
}

}  // namespace clrprobe
