#include "record/leaks/allocator_sites.h"

#include <fmt/format.h>
#include <map>
#include <set>

#include "arch/arch.h"
#include "base/error.h"
#include "base/text.h"
#include "kernel/uprobes.h"

namespace clrprobe {
namespace {

struct Allocator {
  std::string_view name;
  // Which arguments are which of NativeFetch; -1 for none.
  int size, count, freed, result_at;
};

constexpr std::array<Allocator, 8> allocators{{
    {"malloc", 0, -1, -1, -1},
    {"calloc", 0, 1, -1, -1},
    {"realloc", 1, -1, 0, -1},
    {"aligned_alloc", 1, -1, -1, -1},
    {"memalign", 1, -1, -1, -1},
    {"posix_memalign", 2, -1, -1, 0},
    {"valloc", 0, -1, -1, -1},
    {"free", -1, -1, 0, -1},
}};

bool is_c_library(const Mapping& mapping) {
  const std::string_view name = base_name(mapping.path);
  return name.starts_with("libc.so") || name.starts_with("libc-") || name.starts_with("ld-musl");
}

// A library that is loaded to replace malloc goes before the C library.
std::unique_ptr<ElfModule> find_allocator(const Process& process) {
  std::vector<Mapping> candidates = process.mappings();
  std::erase_if(candidates, [](const Mapping& mapping) {
    return !mapping.executable ||
           (!is_c_library(mapping) && base_name(mapping.path).find("malloc") == std::string::npos);
  });
  std::ranges::stable_sort(candidates, {}, is_c_library);
  for (const Mapping& mapping : candidates) {
    auto module = ElfModule::open(process, mapping);
    if (module && module->symbol_address("malloc") && module->symbol_address("free")) return module;
  }
  throw Error(fmt::format("no library of process {} was found to define malloc", process.pid()),
              "--malloc knows glibc and musl");
}

// Follows the code from its start, into the functions that it jumps to. calloc may end by jumping to memset,
// which returns its first argument.
void add_exits(const ElfModule& module, const Allocator& allocator, uint64_t start,
               std::map<uint64_t, Fetch>& exits) {
  constexpr size_t max_instructions = 20'000;
  const ElfSection text = module.file().section(".text").value_or(ElfSection());
  const auto memset_start = module.symbol_address("memset");
  std::set<uint64_t> seen;
  for (std::vector<uint64_t> waiting = {start}; !waiting.empty() && seen.size() < max_instructions;) {
    const uint64_t address = waiting.back();
    waiting.pop_back();
    const auto instruction = decode_instruction(module.file().bytes_at(address), address);
    if (!instruction || !seen.insert(address).second) continue;
    const auto target = instruction->operation == Operation::Call ? std::nullopt : instruction->target();
    const bool is_memset = target && (!text.contains(*target) || target == memset_start);
    if (instruction->operation == Operation::Return) exits.insert({address, Fetch::from(arch::result)});
    if (is_memset && allocator.name == "calloc") exits.insert({address, Fetch::argument(0)});
    if (target && !is_memset) waiting.push_back(*target);
    // A call that never returns may be a function's last instruction.
    const auto function = module.code().function_at(address);
    if (instruction->falls_through() && (!function || instruction->end() < function->end))
      waiting.push_back(instruction->end());
  }
}

}  // namespace

AllocatorSites::AllocatorSites(const Process& process) : module(find_allocator(process)) {
  std::set<uint64_t> starts;
  std::map<uint64_t, Fetch> ways_out;
  for (const Allocator& allocator : allocators) {
    const auto start = module->symbol_address(allocator.name);
    if (!start || !starts.insert(*start).second) continue;
    const auto argument = [](int index, uint64_t otherwise) {
      return index < 0 ? Fetch::constant(otherwise) : Fetch::argument(index);
    };
    entries.push_back({past_landing_pad(*module, *start),
                       {argument(allocator.size, 0), argument(allocator.count, 1),
                        argument(allocator.freed, 0), argument(allocator.result_at, 0)},
                       true});
    if (allocator.size >= 0) add_exits(*module, allocator, *start, ways_out);
  }
  for (const auto& [address, result] : ways_out) exits.push_back({address, {result}, true});
  constexpr size_t max_exits = 100;
  if (exits.empty() || exits.size() > max_exits) {
    throw Error(fmt::format("the ends of malloc were not recognised in {}", module->mapping().path),
                fmt::format("report it with the output of `clrprobe doctor -p {}`", process.pid()));
  }
}

}  // namespace clrprobe
