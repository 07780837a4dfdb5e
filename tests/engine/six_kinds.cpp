// Runs six kinds of recording in one engine, for the tests and the benchmark. It obeys one line at a time:
//   add PID   answers "added microseconds=N" once the process is recorded
//   take      ends the interval, and answers "taken KIND.PID=TOTAL... pauses=N lost=N stack_pages=N"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <iostream>

#include "base/resources.h"
#include "profile/kinds.h"
#include "record/alloc/alloc_recorder.h"
#include "record/cpu/cpu_recorder.h"
#include "record/engine/engine.h"
#include "record/events/exception_recorder.h"
#include "record/events/gc_recorder.h"
#include "record/waits/lock_recorder.h"
#include "record/waits/offcpu_recorder.h"

namespace clrprobe {
namespace {

void answer(const std::string& line) {
  std::cout << line << '\n' << std::flush;
}

// Whether a process has started.
bool run_engine(Engine& engine, std::span<const int> descriptors) {
  bool has_started = false;
  for (const EngineEvent& event : engine.run_until(Recorder::never, descriptors)) {
    if (event.type == EngineEvent::Type::Failed && event.error) throw Error(*event.error);
    has_started |= event.type == EngineEvent::Type::Started;
  }
  return has_started;
}

void add_process(Engine& engine, pid_t pid) {
  const uint64_t start_ns = monotonic_ns();
  engine.add(pid, {});
  while (!run_engine(engine, {})) {
  }
  answer(fmt::format("added microseconds={}", (monotonic_ns() - start_ns) / 1000));
}

void take_totals(Engine& engine, uint64_t pauses) {
  std::string line = "taken";
  uint64_t lost = 0;
  for (const Recorded& recorded : engine.take_interval()) {
    const ProfileInfo& info = recorded.profile.info;
    line += fmt::format(" {}.{}={:.0f}", traits_of(info.kind).name, info.pid, recorded.profile.total().value);
    lost += info.quality.lost_samples;
  }
  answer(fmt::format("{} pauses={} lost={} stack_pages={}", line, pauses, lost, engine.stack_pages()));
}

void serve() {
  uint64_t pauses = 0;
  Engine engine({.kinds = {alloc_kind({}), cpu_kind(99, StackView::Time), exceptions_kind(StackView::Cause),
                           locks_kind(StackView::Cause), offcpu_kind({.budget = 0.02}),
                           gc_kind(StackView::Cause, [&](const GcPause&) { ++pauses; })},
                 .max_targets = 64,
                 .ring_bytes = 8 << 20});
  answer("ready");
  for (pollfd input{STDIN_FILENO, POLLIN};;) {
    run_engine(engine, std::array{input.fd});
    if (poll(&input, 1, 0) == 0) continue;
    std::string line;
    if (!std::getline(std::cin, line)) break;
    if (line.starts_with("add ")) add_process(engine, std::stoi(line.substr(4)));
    if (line == "take") take_totals(engine, pauses);
  }
  engine.stop();
}

}  // namespace
}  // namespace clrprobe

int main() try {
  clrprobe::raise_descriptor_limit();
  clrprobe::serve();
} catch (const std::exception& error) {
  fmt::print(stderr, "six_kinds: {}\n", error.what());
  return 1;
}
