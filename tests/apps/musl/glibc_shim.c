// Lets musl's loader run the distribution's libstdc++ and libgcc, which were built for glibc. The musl build
// of .NET needs both, and Debian has neither for musl. This takes the place of glibc's loader, which they
// name as a dependency, and supplies the few glibc functions that they import and musl lacks.
#define _GNU_SOURCE
#include <link.h>
#include <stdlib.h>
#include <time.h>

char __libc_single_threaded;
unsigned __cpu_model[4];

void __cpu_indicator_init(void) {}

unsigned arc4random(void) {
  return (unsigned)random();
}

size_t __strftime_l(char* text, size_t size, const char* format, const struct tm* time, locale_t locale) {
  return strftime_l(text, size, format, time, locale);
}

// Destructors of thread-local objects are dropped.
int __cxa_thread_atexit_impl(void (*destructor)(void*), void* object, void* module) {
  return 0;
}

struct Search {
  ElfW(Addr) address;
  void* eh_frame_header;
};

static int search_object(struct dl_phdr_info* object, size_t size, void* data) {
  struct Search* search = data;
  int holds_address = 0;
  for (int i = 0; i < object->dlpi_phnum; i++) {
    const ElfW(Phdr)* segment = &object->dlpi_phdr[i];
    const ElfW(Addr) start = object->dlpi_addr + segment->p_vaddr;
    if (segment->p_type == PT_LOAD && search->address - start < segment->p_memsz) holds_address = 1;
    if (segment->p_type == PT_GNU_EH_FRAME) search->eh_frame_header = (void*)start;
  }
  return holds_address;
}

// How libgcc finds the unwind tables for a C++ exception.
int _dl_find_object(void* address, struct dl_find_object* result) {
  struct Search search = {.address = (ElfW(Addr))address};
  if (!dl_iterate_phdr(search_object, &search)) return -1;
  result->dlfo_eh_frame = search.eh_frame_header;
  return 0;
}
