#include "heap/thread_statics.h"

#include <algorithm>
#include <map>

#include "runtime/naming/type_system.h"

namespace clrprobe {
namespace {

constexpr size_t max_threads = 32768;
constexpr uint32_t array_length = 8;
constexpr uint32_t array_data = 16;

// ThreadLocalData, in vm/threadstatics.h.
struct ThreadLocalRecord {
  uint32_t count, collectible_count;
  uint64_t array, collectible_handles, thread;
};

std::vector<uint64_t> follow_links(const RuntimeMemory& runtime, uint64_t first, uint32_t link_offset,
                                   size_t limit) {
  std::vector<uint64_t> links;
  for (uint64_t at = first; at != 0 && at % 8 == 0 && links.size() < limit;
       at = runtime.pointer(at, link_offset))
    links.push_back(at);
  return links;
}

}  // namespace

ThreadStatics::ThreadStatics(const RuntimeMemory& runtime, const RuntimeAnchors& anchors)
    : runtime_(runtime), anchors_(anchors), has_tls_arrays_(anchors.major >= 9) {}

void ThreadStatics::find_threads(uint64_t module_index) {
  threads_.clear();
  if (has_tls_arrays_) return find_by_descriptor();
  if (!block_offset_) calibrate(module_index);
  if (block_offset_) threads_ = follow_links(runtime_, runtime_.pointer(list_head_), 0, max_threads);
}

// The record lies among the thread's other variables, and points back at its Thread.
void ThreadStatics::find_by_descriptor() {
  constexpr uint64_t reach = 1024;
  const RuntimeLayout& layout = runtime_.layout;
  const uint32_t inner = layout.thread_links_are_inner ? layout.thread_link : 0;
  const uint64_t first =
      runtime_.pointer(runtime_.pointer(layout.thread_store_variable), layout.store_first_thread);
  for (const uint64_t link : follow_links(runtime_, first, layout.thread_link - inner, max_threads)) {
    const uint64_t thread = link - inner;
    const uint64_t locals = runtime_.pointer(thread, layout.thread_locals);
    const auto is_at = [&](uint32_t offset) {
      const auto record = runtime_.field<ThreadLocalRecord>(locals - reach + offset, 0);
      return record.thread == thread && is_array(record.array);
    };
    for (uint32_t offset = 0; locals != 0 && !block_offset_ && offset < 2 * reach; offset += 8) {
      if (is_at(offset)) block_offset_ = offset;
    }
    if (block_offset_ && is_at(*block_offset_)) threads_.push_back(locals - reach + *block_offset_);
  }
}

// The ThreadStore is the variable that points at a list and, just after it, at the list's length.
std::vector<uint64_t> ThreadStatics::possible_list_heads() const {
  constexpr size_t store_words = 32;
  constexpr size_t first_head = 8;
  size_t links_left = 16 * max_threads;
  // A list of some of the threads would pass for that of all, so the longest comes first.
  std::multimap<uint64_t, uint64_t, std::greater<>> by_length;
  for (const uint64_t variable : dac_variables(runtime_, anchors_)) {
    const uint64_t address = runtime_.pointer(variable);
    const auto store = runtime_.array<uint64_t>(address, store_words);
    for (size_t head = first_head; head + 3 < store.size(); ++head) {
      // A tail pointer may lie in between.
      for (const uint64_t word : {store[head + 1], store[head + 2], store[head + 3]}) {
        const uint64_t count = word & UINT32_MAX;
        if (count < 2 || count > std::min(max_threads, links_left)) continue;
        const auto links = follow_links(runtime_, store[head], 0, count + 1);
        links_left -= std::min(links_left, links.size());
        if (links.size() == count && runtime_.memory.read<uint64_t>(links.back()) == 0)
          by_length.emplace(count, address + 8 * head);
      }
    }
  }
  std::vector<uint64_t> heads;
  for (const auto& [length, head] : by_length) heads.push_back(head);
  return heads;
}

bool ThreadStatics::is_array(uint64_t object) const {
  const auto type = read_type(runtime_, runtime_.pointer(object) & ~uint64_t{7});
  return type && type->kind == TypeShape::Kind::Array && type->component_size == 8;
}

// ThreadLocalBlock is a table of ThreadLocalModules and its length; the third word of each is a handle.
uint64_t ThreadStatics::statics_array(uint64_t thread_block, uint64_t module_index) const {
  constexpr uint64_t max_modules = 1 << 16;
  const auto [table, length] = runtime_.field<std::array<uint64_t, 2>>(thread_block, 0);
  if (module_index >= length || length > max_modules) return 0;
  const uint64_t array = runtime_.pointer(runtime_.pointer(runtime_.pointer(table, 8 * module_index), 16));
  return is_array(array) ? array : 0;
}

// Tells which list is that of the threads, and where a Thread points at its tables.
void ThreadStatics::calibrate(uint64_t module_index) {
  constexpr uint32_t thread_bytes = 0x800;
  constexpr size_t max_tried = 16;
  for (const uint64_t head : possible_list_heads()) {
    for (const uint64_t thread : follow_links(runtime_, runtime_.pointer(head), 0, max_tried)) {
      for (uint32_t offset = 0; offset < thread_bytes; offset += 8) {
        if (statics_array(thread + offset, module_index) == 0) continue;
        list_head_ = head;
        block_offset_ = offset;
        return;
      }
    }
  }
}

std::vector<uint64_t> ThreadStatics::bases(uint64_t index) const {
  // The first indices of the array are not used, and other kinds of index are for collectible types.
  constexpr uint64_t unused_indices = 2;
  constexpr uint64_t collectible_kind = 1;
  const uint64_t kind = index >> 24;
  const uint64_t number = index % (1 << 24);
  std::vector<uint64_t> found;
  for (const uint64_t thread : threads_) {
    uint64_t base = 0;
    if (!has_tls_arrays_) {
      if (const uint64_t array = statics_array(thread + *block_offset_, index)) base = array + array_data;
    } else if (const auto record = runtime_.field<ThreadLocalRecord>(thread, 0); kind == collectible_kind) {
      if (number < record.collectible_count)
        base = runtime_.pointer(runtime_.pointer(record.collectible_handles + 8 * number));
    } else if (kind == 0 && number - unused_indices < runtime_.field<uint32_t>(record.array, array_length)) {
      base = runtime_.pointer(record.array + array_data + 8 * (number - unused_indices));
    }
    if (base != 0) found.push_back(base);
  }
  return found;
}

std::vector<uint64_t> ThreadStatics::holders() const {
  std::vector<uint64_t> arrays;
  for (const uint64_t thread : has_tls_arrays_ ? threads_ : std::vector<uint64_t>())
    arrays.push_back(runtime_.field<ThreadLocalRecord>(thread, 0).array);
  return arrays;
}

}  // namespace clrprobe
