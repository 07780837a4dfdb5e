#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <utility>
#include "arch/unwind_rule.h"
#include "base/quota.h"
#include "process/mapping.h"
#include "symbols/resolved_code.h"

namespace clrprobe {

class ElfModule;
class Process;
class Runtime;

// Names and unwinds code that lies in the ELF files of a process.
class NativeCode {
 public:
  NativeCode(const Process& process, const Runtime* runtime, std::vector<std::string> debug_files);
  ~NativeCode();

  // Both give nothing for an address outside every ELF file's code.
  std::optional<ResolvedCode> code_at(CodeAddress at);
  std::optional<UnwindRule> rule_at(CodeAddress at);
  bool can_be_unloaded(uint64_t address);

  // Of code or of a file, and valid until the next call of any method. Where it is not code, the maps are
  // read again unless the file has the likely name.
  const Mapping* mapping_at(uint64_t address, std::string_view likely_name = "");
  // Whether, since the last call, a file was not opened because so much had been read.
  bool take_refusal() { return std::exchange(has_refused_, false); }

 private:
  const ElfModule* module_at(uint64_t address);
  const ElfModule* last_known_module_at(uint64_t address);
  bool reread_mappings();
  bool stays_loaded(const ElfModule& module) const;
  bool is_still_mapped(const ElfModule& module) const;
  FrameKind kind_of(const ElfModule& module) const;

  const Process& process_;
  const Runtime* runtime_;
  std::vector<std::string> debug_files_;
  std::vector<Mapping> mappings_;
  std::string executable_;
  uint64_t next_reread_ns_ = 0;
  Quota free_rereads_{16, 60 * ns_per_second};
  Quota loading_{256 << 20, 600 * ns_per_second};
  uint64_t held_bytes_ = 0;
  bool has_refused_ = false;
  // By start address and inode. Null for a mapping that is not of an ELF file.
  std::map<std::pair<uint64_t, uint64_t>, std::unique_ptr<ElfModule>> modules_;
};

// "Shop::Cart::add" for a mangled C++ name, without its parameters; any other name as it is.
std::string readable_symbol(std::string_view symbol);

}  // namespace clrprobe
