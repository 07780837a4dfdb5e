// Usage: empty_uprobe PID
// The benchmark's floor: a uprobe at the allocation tick whose program does nothing, until a signal ends it.

#include <fmt/core.h>

#include "kernel/kernel_support.h"
#include "kernel/uprobes.h"
#include "runtime/alloc/gc_heap.h"
#include "runtime/alloc/tick_sites.h"

int main(int argc, char** argv) try {
  using namespace clrprobe;
  if (argc != 2) throw Error("give one PID");
  const Process process(std::stoi(argv[1]));
  const auto runtime = Runtime::find(process, {});
  if (!runtime) Runtime::refuse(process);
  const GcHeap& heap = runtime->heap();
  std::vector<ProbeSite> sites;
  for (const TickSite& site : find_tick_sites(heap.module().code())) sites.push_back({site.address});

  const FileDescriptor program = load_empty_program(has_multi_uprobes() ? multi_uprobe_attach_type : 0);
  BackgroundCloser closer;
  Uprobes probes(process, heap.module(), program.get(), sites, closer);
  probes.attach();
  fmt::print(stderr, "attached to {} sites\n", sites.size());
  return pause();
} catch (const std::exception& error) {
  fmt::print(stderr, "empty_uprobe: {}\n", error.what());
  return 1;
}
