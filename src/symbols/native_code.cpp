#include "symbols/native_code.h"

#include <cxxabi.h>
#include <fmt/core.h>

#include <algorithm>

#include "arch/unwinding.h"
#include "base/clock.h"
#include "base/text.h"
#include "runtime/runtime.h"

namespace clrprobe {
namespace {

constexpr size_t max_native_modules = 512;
constexpr uint64_t max_held_bytes = 256 << 20;
constexpr ptrdiff_t max_aliases = 64;

const ElfSymbol* function_symbol_at(const ElfModule& module, uint64_t address) {
  const auto& symbols = module.symbols();
  const auto after = std::ranges::upper_bound(symbols, address, {}, &ElfSymbol::address);
  if (after == symbols.begin()) return nullptr;
  const auto aliases = std::ranges::lower_bound(symbols, std::prev(after)->address, {}, &ElfSymbol::address);
  const ElfSymbol* best = nullptr;
  for (const ElfSymbol& symbol : std::span(aliases, std::min(after - aliases, max_aliases))) {
    if (symbol.type != STT_FUNC || address - symbol.address >= symbol.size) continue;
    // "malloc" rather than "__libc_malloc".
    const auto rank = [](const ElfSymbol& s) {
      return std::pair(s.name.find_first_not_of('_'), s.name.size());
    };
    if (!best || rank(symbol) < rank(*best)) best = &symbol;
  }
  return best;
}

std::optional<KnownWord> build_id_word(const ElfModule& module) {
  constexpr size_t note_header_bytes = 16;
  const ElfSection note = module.file().section(".note.gnu.build-id").value_or(ElfSection());
  const auto word = load<uint64_t>(note.bytes, note_header_bytes);
  if (!word || note.address == 0) return std::nullopt;
  return KnownWord{module.bias() + note.address + note_header_bytes, *word};
}

// Without a build id: the function's start, and its name among the exported ones.
Evidence evidence_of_library(const Process& process, const ElfModule& module, uint64_t function) {
  if (const auto build_id = build_id_word(module)) return {*build_id};
  Evidence evidence = {word_at(process, module.bias() + function)};
  const ElfSection names = module.file().section(".dynstr").value_or(ElfSection());
  const ElfSymbol* symbol = function_symbol_at(module, function);
  const size_t start = symbol ? as_text(names.bytes).find(symbol->name) : std::string_view::npos;
  for (size_t i = 0;
       start != std::string_view::npos && i <= symbol->name.size() && evidence.size() < max_evidence_words;
       i += 8)
    evidence.push_back(word_at(process, module.bias() + names.address + start + i));
  return evidence;
}

std::string_view without_parameters(std::string_view name) {
  int depth = 0;
  for (size_t i = name.rfind(')') + 1; i-- > 0;) {
    depth += static_cast<int>(name[i] == ')') - static_cast<int>(name[i] == '(');
    if (depth == 0) return name.substr(0, i);
  }
  return name;
}

std::vector<Mapping> code_and_files_of(const Process& process) {
  std::vector<Mapping> mappings = process.mappings();
  std::erase_if(mappings, [](const Mapping& each) {
    return !each.executable && (each.inode == 0 || each.path.starts_with("/memfd:"));
  });
  mappings.shrink_to_fit();
  return mappings;
}

}  // namespace

std::string readable_symbol(std::string_view symbol) {
  // Demangling can take time and memory exponential in the length of a forged name.
  constexpr size_t max_mangled_length = 256;
  std::string name(symbol.substr(0, std::min<size_t>(symbol.find('@'), 1024)));
  if (!name.starts_with("_Z") || name.size() > max_mangled_length || std::ranges::count(name, 'S') > 24)
    return name;
  const std::unique_ptr<char, void (*)(void*)> demangled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), std::free);
  return demangled ? std::string(without_parameters(demangled.get()).substr(0, 1024)) : name;
}

NativeCode::NativeCode(const Process& process, const Runtime* runtime, std::vector<std::string> debug_files)
    : process_(process),
      runtime_(runtime),
      debug_files_(std::move(debug_files)),
      mappings_(code_and_files_of(process)),
      executable_(process.executable_path()) {}

NativeCode::~NativeCode() = default;

const Mapping* NativeCode::mapping_at(uint64_t address, std::string_view likely_name) {
  const Mapping* mapping = find_mapping(mappings_, address);
  const bool is_known = mapping && (mapping->executable || base_name(mapping->path) == likely_name);
  return is_known || !reread_mappings() ? mapping : find_mapping(mappings_, address);
}

bool NativeCode::reread_mappings() {
  const uint64_t start_ns = monotonic_ns();
  if (start_ns < next_reread_ns_) return false;
  // After the target's exit the last known mappings are all there is.
  if (auto current = code_and_files_of(process_); !current.empty()) mappings_ = std::move(current);
  // Reading the maps takes the target's address-space lock, so wild addresses may cause it only 1% of the
  // time.
  const uint64_t end_ns = monotonic_ns();
  if (!free_rereads_.take()) next_reread_ns_ = end_ns + 100 * (end_ns - start_ns);
  return true;
}

// The program, the runtime, and what they are linked with.
bool NativeCode::stays_loaded(const ElfModule& module) const {
  constexpr std::array prefixes = {"[vdso]",     "ld-",       "libc.",    "libc-",           "libm.",
                                   "libpthread", "libstdc++", "libgcc_s", "libSystem.Native"};
  const std::string_view name = base_name(module.mapping().path);
  return kind_of(module) == FrameKind::Runtime || module.mapping().path == executable_ ||
         std::ranges::any_of(prefixes, [&](const char* prefix) { return name.starts_with(prefix); });
}

bool NativeCode::is_still_mapped(const ElfModule& module) const {
  if (stays_loaded(module)) return true;
  const auto build_id = build_id_word(module);
  return (build_id ? holds({*build_id}, process_) : process_.still_has(module.mapping())) ||
         process_.memory_is_gone();
}

bool NativeCode::can_be_unloaded(uint64_t address) {
  const ElfModule* module = module_at(address);
  return module && !stays_loaded(*module);
}

const ElfModule* NativeCode::module_at(uint64_t address) {
  const ElfModule* module = last_known_module_at(address);
  if (!module || is_still_mapped(*module)) return module;
  if (!reread_mappings()) return nullptr;
  module = last_known_module_at(address);
  return module && is_still_mapped(*module) ? module : nullptr;
}

const ElfModule* NativeCode::last_known_module_at(uint64_t address) {
  if (runtime_ && runtime_->module().mapping().contains(address)) return &runtime_->module();
  const Mapping* mapping = mapping_at(address);
  if (!mapping || !mapping->executable || mapping->shared) return nullptr;
  if (mapping->inode == 0 && mapping->path != "[vdso]") return nullptr;
  const std::pair key(mapping->start, mapping->inode);
  if (const auto known = modules_.find(key); known != modules_.end()) return known->second.get();
  if (loading_.is_spent()) {
    has_refused_ = true;
    return nullptr;
  }
  if (modules_.size() == max_native_modules || held_bytes_ > max_held_bytes) {
    modules_.clear();
    held_bytes_ = 0;
  }
  auto opened = ElfModule::open(process_, *mapping, debug_files_);
  // What was opened is whatever is mapped there now.
  if (mapping->inode != 0 && !process_.still_has(*mapping)) {
    reread_mappings();
    return nullptr;
  }
  const ElfModule* module = modules_.emplace(key, std::move(opened)).first->second.get();
  const uint64_t bytes = module ? module->held_bytes() : 0;
  held_bytes_ += bytes;
  loading_.spend(bytes);
  return module;
}

FrameKind NativeCode::kind_of(const ElfModule& module) const {
  // Up to .NET 6 the write barrier is patched in place, which splits the code into several mappings.
  if (runtime_ && module.mapping().same_file(runtime_->module().mapping())) return FrameKind::Runtime;
  const std::string_view name = base_name(module.mapping().path);
  const bool is_part = name.starts_with("libclrjit") || name.starts_with("libclrgc") ||
                       name.starts_with("libhostfxr") || name.starts_with("libhostpolicy") ||
                       name == "dotnet";
  return is_part ? FrameKind::Runtime : FrameKind::Native;
}

std::optional<ResolvedCode> NativeCode::code_at(CodeAddress at) {
  const ElfModule* module = module_at(at.inside_instruction());
  if (!module) return std::nullopt;
  const uint64_t address = at.inside_instruction() - module->bias();
  ResolvedCode code{
      .frame = {.kind = kind_of(*module), .module = std::string(base_name(module->mapping().path))}};
  Function body{address, address};
  if (const ElfSymbol* symbol = function_symbol_at(*module, address)) {
    code.frame.name = readable_symbol(symbol->name);
    code.named = true;
    body = {symbol->address, symbol->address + symbol->size};
  } else {
    // The offset of the function rather than of the instruction, so that one function is one frame.
    body = module->code().function_at(address).value_or(body);
    code.frame.name = fmt::format("{}+{:#x}", code.frame.module, body.start);
  }
  code.start = body.start + module->bias();
  code.size = body.end - body.start;
  code.transient = !stays_loaded(*module);
  if (code.transient) code.evidence = evidence_of_library(process_, *module, body.start);
  return code;
}

std::optional<UnwindRule> NativeCode::rule_at(CodeAddress at) {
  const ElfModule* module = module_at(at.inside_instruction());
  if (!module) return std::nullopt;
  const uint64_t address = at.inside_instruction() - module->bias();
  if (auto rule = module->code().rule_at(address)) {
    if (at.is_return_address && returns_to_fault_wrapper(process_, at.address))
      rule->kind = UnwindRule::Kind::FaultFrame;
    return rule;
  }
  // musl has no unwind information, but where a function begins none is needed.
  return !at.is_return_address && module->starts_function_symbol(address) ? std::optional(UnwindRule())
                                                                          : std::nullopt;
}

}  // namespace clrprobe
