#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "runtime/elf_module.h"

namespace clrprobe {

class GcHeap;

struct RuntimeVersion {
  int major = 0;  // 2.1 is major 2, 3.1 is major 3.
  int minor = 0;
  std::optional<int> patch;  // The file does not state it before .NET 5.

  std::string text() const;
};

inline constexpr int newest_known_major = 11;

// Reads the "@(#)Version A.B.C.D" stamp that every build carries.
std::optional<RuntimeVersion> parse_version_stamp(std::string_view data);

// The CoreCLR that a process really has mapped: libcoreclr.so, or the executable of a single-file app.
class Runtime {
 public:
  // Null if the process has none. Throws if its files may not be opened, or the build has no version.
  static std::unique_ptr<Runtime> find(const Process& process,
                                       const std::vector<std::string>& debug_files = {});
  // The refusal for a process on Mono or NativeAOT.
  static std::optional<Error> other_dotnet(const Process& process);
  // Why find() gave null.
  [[noreturn]] static void refuse(const Process& process);

  ~Runtime();

  const Process& process() const { return process_; }
  const ElfModule& module() const { return *module_; }
  const ElfFile& file() const { return module_->file(); }
  const CodeIndex& code() const { return module_->code(); }
  uint64_t bias() const { return module_->bias(); }
  const RuntimeVersion& version() const { return version_; }
  bool is_single_file() const;
  // Searched for at the first call, which must come after the runtime has started.
  const GcHeap& heap() const;

  // The address in the process, or nothing if the file is stripped of the symbol.
  std::optional<uint64_t> symbol(std::string_view name) const;
  // Whether server GC threads exist. With one processor the runtime ignores the setting.
  bool uses_server_gc() const;
  // 0 if it cannot be told.
  pid_t finalizer_thread() const;
  // ".NET 8.0.15, server GC"
  std::string description() const;

 private:
  Runtime(const Process& process, std::unique_ptr<ElfModule> module, RuntimeVersion version);

  const Process& process_;
  std::unique_ptr<ElfModule> module_;
  RuntimeVersion version_;
  mutable std::unique_ptr<GcHeap> heap_;
};

// The first mapped ELF file that exports the symbol, or null.
std::unique_ptr<ElfModule> find_module_exporting(const Process& process, std::string_view symbol,
                                                 const std::vector<std::string>& debug_files = {});

// A GC of its own file, such as libclrgc.so; null where the runtime uses its built-in one.
std::unique_ptr<ElfModule> find_standalone_gc(const Runtime& runtime);

// Whether Runtime::find() would give a runtime, or refuse its build. It reads less.
bool has_coreclr(const Process& process);

}  // namespace clrprobe
