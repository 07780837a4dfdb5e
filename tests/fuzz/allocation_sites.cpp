#include <sys/mman.h>

#include "fuzz/fuzz.h"
#include "runtime/alloc/gc_heap.h"
#include "runtime/alloc/tick_sites.h"
#include "runtime/events/gc_sites.h"
#include "runtime/events/throw_site.h"
#include "runtime/events/wait_sites.h"

namespace clrprobe {

// The input is mapped, and never run, as this process's own runtime. tiny_runtime.s is the model: its entry
// point is the heap's table of methods, and it expects the heap at this address.
const FuzzedParser allocation_sites_parser("allocation_sites", [](Bytes input) {
  constexpr uint64_t heap_address = 0x2000'0000;
  constexpr uint64_t base = 0x1000'0000;
  // Any other input would have all our own libraries searched, which is slow.
  const auto file = ElfFile::open(file_holding(input));
  if (!file || file->exported_symbols().empty()) return;
  // NOLINTBEGIN(performance-no-int-to-ptr)
  static void* const heap = mmap(reinterpret_cast<void*>(heap_address), 4096, PROT_READ | PROT_WRITE,
                                 MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
  void* const mapped = mmap(reinterpret_cast<void*>(base), input.size(), PROT_READ | PROT_EXEC,
                            MAP_PRIVATE | MAP_FIXED_NOREPLACE, file->file().get(), 0);
  // NOLINTEND(performance-no-int-to-ptr)
  if (mapped == MAP_FAILED) return;
  const std::shared_ptr<void> owner(mapped, [&input](void* address) { munmap(address, input.size()); });
  *static_cast<uint64_t*>(heap) = base + load<Elf64_Ehdr>(input, 0).value_or(Elf64_Ehdr{}).e_entry;

  static const Process self(getpid());
  const auto runtime = Runtime::find(self);
  if (!runtime) return;
  find_tick_sites(runtime->code());
  const GcHeap& gc_heap = runtime->heap();
  gc_heap.thread_contexts();
  gc_heap.type_being_allocated();
  const EventCatalogue catalogue(runtime->code());
  find_lock_sleeps(*runtime, catalogue);
  find_throw_counter(*runtime, catalogue);
  find_exception_count(*runtime);
  find_gc_sites(*runtime);
});

}  // namespace clrprobe
