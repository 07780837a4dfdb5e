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

// The stack pointer and the next instruction, with which the line ends; zeros for a thread that runs.
std::array<uint64_t, 2> position_of(const Process& process, pid_t tid) {
  const std::string line = process.read_proc_file(fmt::format("task/{}/syscall", tid));
  const auto words = split(trim(line), ' ');
  const auto from_end = [&](size_t back) {
    const std::string_view word = words.size() >= 3 ? words[words.size() - back] : "";
    return word.starts_with("0x") ? parse_unsigned(word.substr(2), 16).value_or(0) : 0;
  };
  return {from_end(2), from_end(1)};
}

}  // namespace

bool is_still_blocked(const Process& process, const ThreadStack& stack) {
  return stack.next_instruction != 0 &&
         position_of(process, stack.tid) == std::array{stack.start, stack.next_instruction};
}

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
    const auto [pointer, next_instruction] = position_of(process, tid);
    if (const Mapping* home = find_mapping(mappings, pointer)) {
      stacks.push_back(
          {tid, pointer / 8 * 8, std::min(home->end, pointer + max_stack_bytes), next_instruction});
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
