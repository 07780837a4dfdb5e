#include "process/stacks.h"

#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <map>

#include "base/text.h"

namespace clrprobe {
namespace {

constexpr uint64_t max_stack_bytes = 16 << 20;
constexpr uint64_t bytes_of_running_stack = 128 << 10;

// The line ends with the stack pointer and the next instruction.
std::optional<uint64_t> stack_pointer_of(const Process& process, pid_t tid) {
  const std::string line = process.read_proc_file(fmt::format("task/{}/syscall", tid));
  const auto words = split(trim(line), ' ');
  return words.size() >= 3 && words[words.size() - 2].starts_with("0x")
             ? parse_unsigned(words[words.size() - 2].substr(2), 16)
             : std::nullopt;
}

}  // namespace

bool is_stack(const std::vector<Mapping>& mappings, size_t index) {
  constexpr uint64_t max_guard_bytes = 64 << 10;
  const Mapping& mapping = mappings[index];
  if (mapping.path == "[stack]") return true;
  if (index == 0 || !mapping.writable || mapping.inode != 0 ||
      mapping.end - mapping.start < 2 * max_guard_bytes)
    return false;
  const Mapping& below = mappings[index - 1];
  return below.end == mapping.start && !below.writable && below.inode == 0 &&
         below.end - below.start <= max_guard_bytes;
}

std::vector<ThreadStack> thread_stacks(const Process& process, const std::vector<Mapping>& mappings) {
  std::vector<ThreadStack> stacks;
  std::map<uint32_t, pid_t> running;  // By the id that it knows itself by.
  for (const pid_t tid : process.thread_ids()) {
    const auto pointer = stack_pointer_of(process, tid);
    if (const Mapping* home = pointer ? find_mapping(mappings, *pointer) : nullptr) {
      stacks.push_back({tid, *pointer / 8 * 8, std::min(home->end, *pointer + max_stack_bytes)});
    } else {
      running[process.inner_thread_id(tid)] = tid;
    }
  }
  // The C library keeps a thread's id in its control block, at the top of its stack.
  using TopPage = std::array<uint32_t, 2048>;
  for (size_t i = 0; i < mappings.size() && !running.empty(); ++i) {
    if (!is_stack(mappings, i)) continue;
    const Mapping& stack = mappings[i];
    TopPage ids{static_cast<uint32_t>(process.inner_pid())};
    if (stack.path != "[stack]") ids = process.read<TopPage>(stack.end - sizeof(TopPage)).value_or(TopPage());
    const auto* const id = std::ranges::find_if(ids, [&](uint32_t each) { return running.contains(each); });
    if (id != ids.end())
      stacks.push_back(
          {running.at(*id), std::max(stack.start, stack.end - bytes_of_running_stack), stack.end});
  }
  return stacks;
}

}  // namespace clrprobe
