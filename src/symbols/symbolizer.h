#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "arch/unwind_rule.h"
#include "symbols/resolved_code.h"

namespace clrprobe {

class ManagedState;
class Process;
struct NamedMethod;
class Runtime;

struct SymbolizerOptions {
  std::string perf_map;  // A file of ours to use instead of looking for the target's.
  std::vector<std::string> debug_files;
  bool lines = false;          // For all managed code, with IL offsets where there is no PDB.
  bool implies_lines = false;  // Where a PDB is at hand, outside the framework.
  std::vector<std::string> pdb_paths;
  bool reads_environment = true;  // For the folder of a perf map. It may hold secrets.
};

struct CompiledBody {
  uint64_t start = 0;
  uint64_t size = 0;
  uint64_t method = 0;  // The MethodDesc, if any.
  Frame frame;
  bool transient = false;
};

// Names code and types of a live process, and says how to unwind its frames. Sources, in order: the
// runtime's own structures, ELF files, a perf map. Results are not cached per address.
class Symbolizer {
 public:
  // The runtime is null for a process that is not .NET. Throws if neither the runtime's memory nor a
  // perf map can name its code.
  Symbolizer(const Process& process, const Runtime* runtime, SymbolizerOptions options);
  ~Symbolizer();

  ResolvedCode code_at(CodeAddress at);
  // Whether code_at() would give evidence, at less cost.
  bool can_be_freed(CodeAddress at);
  std::optional<UnwindRule> rule_at(CodeAddress at);
  std::optional<ResolvedType> type_of(uint64_t type_handle);
  // See find_core_static().
  std::optional<uint64_t> core_static(std::string_view name_space, std::string_view type,
                                      std::string_view field);

  // "ReadyToRun", "tier 0", "tier 1" and so on, of the body that holds the address, where that can be told.
  std::optional<std::string> tier_of(uint64_t address);
  // Where a call leads, through precodes and jump stubs. For `call [cell]`, pass what the cell holds.
  std::optional<std::string> call_target_name(uint64_t target);
  // Every method body that exists now, JIT-compiled or precompiled and prepared to run, in no order.
  // Throws if they are more than any real program has.
  std::vector<CompiledBody> compiled_bodies();
  // Of those, the ones that can be freed, without their sizes: as many as a few milliseconds allow.
  std::vector<CompiledBody> freeable_bodies();

  // Where those bodies start, among blocks of stubs; quick enough to ask often.
  std::vector<uint64_t> body_starts();

  // For further questions of the runtime's structures; null if they cannot be read. Each call allows the
  // reads of one look-up, or of a walk of all code.
  ManagedState* structures();
  ManagedState* structures_for_listing();
  // See MeteredMemory.
  [[nodiscard]] std::shared_ptr<void> keep_pages();
  // With the line of that place in its IL, if lines were asked for.
  Frame frame_at(const NamedMethod& method, std::optional<uint32_t> il_offset);
  bool has_lines() const;
  bool are_lines_implied() const;
  // Of the methods named so far, if they have lines.
  Assemblies assemblies() const;
  std::vector<std::string> missing_pdb_notes() const;

  // For the report's notes: what stands in the way of names, and what did since the last call.
  std::vector<std::string> take_warnings();

 private:
  struct Sources;
  std::unique_ptr<Sources> sources_;
};

}  // namespace clrprobe
