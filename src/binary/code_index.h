#pragma once

#include <functional>
#include <set>
#include <span>
#include <vector>

#include <any>
#include <map>
#include <tuple>
#include "arch/instruction.h"
#include "base/quota.h"
#include "binary/function_table.h"

namespace clrprobe {

struct CodeReference {
  uint64_t target = 0;
  Function function;
  Instruction instruction;
};

// Questions about the machine code of a stripped file. Searches scan bytes for candidates and decode
// only the functions that hold one, since decoding all of a runtime would take a second. After the work of
// decoding 32 MB, which only a forged file can cause, searches come back empty for a while.
class CodeIndex {
 public:
  explicit CodeIndex(const ElfFile& file) : file_(file), functions_(file) {}

  const ElfFile& file() const { return file_; }
  std::optional<Function> function_at(uint64_t address) const { return functions_.function_at(address); }
  std::optional<UnwindRule> rule_at(uint64_t address) const { return functions_.rule_at(address); }
  // As decode_steps() gives them. Empty for a function larger than any that a compiler would write.
  std::vector<Instruction> instructions(const Function& function) const;
  // Whether decoding from the start of the enclosing function arrives exactly at the address.
  bool is_instruction_boundary(uint64_t address) const;

  // Every instruction that calls, jumps to, or addresses one of the targets, in address order.
  std::vector<CodeReference> references_to(std::span<const uint64_t> targets) const;
  std::vector<CodeReference> references_to(uint64_t target) const { return references_to({&target, 1}); }
  // The functions that address the variable, directly or through a GOT slot.
  std::set<Function> functions_using(uint64_t variable) const;
  // The functions whose code may hold this constant.
  std::vector<Function> functions_holding(uint32_t constant) const;
  // The functions whose code passes the test.
  std::vector<Function> functions_where(const std::function<bool(Bytes code)>& test) const;
  // The data words, such as vtable and GOT slots, that a relocation points at the target.
  std::vector<uint64_t> pointers_to(uint64_t target) const;
  // The address that a relocation puts into this data word.
  std::optional<uint64_t> pointer_at(uint64_t address) const;

  // analysis(*this, arguments...), worked out once however many processes ask.
  template <typename Result, typename... Arguments>
  Result once(Result (*analysis)(const CodeIndex&, Arguments...),
              std::type_identity_t<Arguments>... arguments) const {
    using Results = std::map<std::tuple<std::decay_t<Arguments>...>, Result>;
    // Arguments may come from a target's memory.
    constexpr size_t max_results = 64;
    auto& results = std::any_cast<Results&>(
        analyses_.try_emplace(reinterpret_cast<uintptr_t>(analysis), Results()).first->second);
    const typename Results::key_type key(arguments...);
    if (const auto known = results.find(key); known != results.end()) return known->second;
    Result result = analysis(*this, arguments...);
    if (results.size() < max_results) results.emplace(key, result);
    return result;
  }

 private:
  ElfSection text_to_scan() const;

  // False once too much has been spent. The unit is the work of decoding one byte.
  bool spend(uint64_t work) const;

  const ElfFile& file_;
  FunctionTable functions_;
  mutable Quota work_{32 << 20, 60 * ns_per_second};
  mutable std::map<uintptr_t, std::any> analyses_;
  mutable std::map<uint64_t, std::vector<bool>>
      boundaries_;  // Of the functions with probes, a bit for each byte.
};

}  // namespace clrprobe
