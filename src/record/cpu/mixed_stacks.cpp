#include "record/cpu/mixed_stacks.h"

namespace clrprobe {
namespace {

constexpr std::string_view unnamed_kernel_code = "[kernel]";

}  // namespace

MixedStacks::MixedStacks(Session& session, StackView view)
    : session_(session), view_(session.target().has_runtime() ? view : StackView::Everything) {
  if (symbols_.are_hidden()) {
    session.note(
        "kernel frames have no names: /proc/kallsyms needs CAP_SYSLOG, and kernel.kptr_restrict below 2");
  }
}

FrameId MixedStacks::kernel_frame_at(uint64_t address) {
  const auto [entry, is_new] = frames_.try_emplace(address);
  if (is_new) {
    const std::string name(symbols_.name_at(address).value_or(unnamed_kernel_code));
    entry->second =
        session_.profile().intern(Frame{.name = name, .kind = FrameKind::Kernel, .module = "kernel"});
  }
  return entry->second;
}

StackId MixedStacks::stack_of(const Sample& sample) {
  Profile& profile = session_.profile();
  StackId stack = session_.stack_of(sample, view_);
  for (size_t i = sample.data.size() / 8; i-- > 0;) {
    const CodeAddress at{load<uint64_t>(sample.data, 8 * i).value_or(0), i > 0};
    const FrameId frame = kernel_frame_at(at.inside_instruction());
    const std::string& name = profile.frame(frame).name;
    if (name != unnamed_kernel_code || profile.leaf(stack) != frame) stack = profile.push(stack, frame);
    // In a wait, what follows is the tracepoint and our own program.
    if (name == "__schedule") break;
  }
  return stack;
}

}  // namespace clrprobe
