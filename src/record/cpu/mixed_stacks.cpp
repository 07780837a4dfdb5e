#include "record/cpu/mixed_stacks.h"

namespace clrprobe {
namespace {

constexpr std::string_view unnamed_kernel_code = "[kernel]";

struct RunningKernel {
  KernelSymbols symbols = KernelSymbols::of_this_kernel();
};

}  // namespace

MixedStacks::MixedStacks(Channel& channel, StackView view)
    : channel_(channel),
      view_(channel.target().has_runtime() ? view : StackView::Everything),
      symbols_(channel.machinery().once<RunningKernel>().symbols) {
  if (symbols_.are_hidden()) {
    channel.add_caveat(
        "kernel frames have no names: /proc/kallsyms needs CAP_SYSLOG, and kernel.kptr_restrict below 2");
  }
}

FrameId MixedStacks::kernel_frame_at(uint64_t address) {
  const auto [entry, is_new] = frames_.try_emplace(address);
  if (is_new) {
    const std::string name(symbols_.name_at(address).value_or(unnamed_kernel_code));
    entry->second =
        channel_.table().intern(Frame{.name = name, .kind = FrameKind::Kernel, .module = "kernel"});
  }
  return entry->second;
}

StackId MixedStacks::stack_of(const Sample& sample) {
  StackTable& table = channel_.table();
  StackId stack = channel_.stack_of(sample, view_);
  for (size_t i = sample.data.size() / 8; i-- > 0;) {
    const CodeAddress at{load<uint64_t>(sample.data, 8 * i).value_or(0), i > 0};
    const FrameId frame = kernel_frame_at(at.inside_instruction());
    const std::string& name = table.frame(frame).name;
    if (name != unnamed_kernel_code || table.leaf(stack) != frame) stack = table.push(stack, frame);
    // In a wait, what follows is the tracepoint and our own program.
    if (name == "__schedule") break;
  }
  return stack;
}

}  // namespace clrprobe
