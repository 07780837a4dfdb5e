#include "binary/code_index.h"

#include <algorithm>
#include <cstring>
#include <set>

#include "arch/code_shapes.h"

namespace clrprobe {
namespace {

constexpr uint64_t max_function_bytes = 256 << 10;
// Bounds the decoding that a forged file can cause in one search.
constexpr uint64_t max_search_bytes = 8 << 20;
constexpr size_t max_references = 100'000;
constexpr uint64_t scanned_bytes_per_decoded = 128;

std::optional<uint64_t> referenced_address(const Instruction& instruction) {
  for (const Operand& operand : instruction.operands) {
    if (const auto address = operand.fixed_address()) return address;
  }
  return instruction.target();
}

std::vector<Function> within_search_limit(const std::set<Function>& functions) {
  std::vector<Function> result;
  uint64_t bytes = 0;
  for (const Function& function : functions) {
    bytes += std::min(function.end - function.start, max_function_bytes);
    if (bytes > max_search_bytes) break;
    result.push_back(function);
  }
  return result;
}

}  // namespace

bool CodeIndex::spend(uint64_t work) const {
  if (work_.is_spent()) return false;
  work_.spend(work);
  return true;
}

ElfSection CodeIndex::text_to_scan() const {
  const ElfSection text = file_.section(".text").value_or(ElfSection());
  return spend(text.bytes.size() / scanned_bytes_per_decoded) ? text : ElfSection();
}

std::vector<Instruction> CodeIndex::instructions(const Function& function) const {
  const auto code = slice(file_.bytes_at(function.start), 0, function.end - function.start);
  if (!code || code->size() > max_function_bytes || !spend(code->size())) return {};
  return decode_steps(*code, function.start);
}

bool CodeIndex::is_instruction_boundary(uint64_t address) const {
  const auto function = function_at(address);
  if (!function) return false;
  if (address == function->start) return decode_instruction(file_.bytes_at(address), address).has_value();
  if (!boundaries_.contains(function->start)) {
    const std::vector<Instruction> decoded = instructions(*function);
    if (decoded.empty()) return false;
    std::vector<bool>& starts = boundaries_[function->start];
    starts.resize(function->end - function->start);
    for (const Instruction& instruction : decoded) starts[instruction.address - function->start] = true;
  }
  const std::vector<bool>& starts = boundaries_[function->start];
  return address - function->start < starts.size() && starts[address - function->start];
}

std::vector<CodeReference> CodeIndex::references_to(std::span<const uint64_t> targets) const {
  const ElfSection code = text_to_scan();
  std::set<Function> candidates;
  scan_for_references(code.bytes, code.address, targets, [&](uint64_t address) {
    if (const auto function = function_at(address)) candidates.insert(*function);
  });

  const std::set<uint64_t> wanted(targets.begin(), targets.end());
  std::vector<CodeReference> references;
  for (const Function& function : within_search_limit(candidates)) {
    for (const Instruction& instruction : instructions(function)) {
      const auto target = referenced_address(instruction);
      if (target && wanted.contains(*target) && references.size() < max_references)
        references.push_back({*target, function, instruction});
    }
  }
  return references;
}

std::set<Function> CodeIndex::functions_using(uint64_t variable) const {
  std::vector<uint64_t> spellings = pointers_to(variable);
  spellings.push_back(variable);
  std::set<Function> functions;
  for (const CodeReference& use : references_to(spellings)) functions.insert(use.function);
  return functions;
}

std::vector<Function> CodeIndex::functions_holding(uint32_t constant) const {
  const ElfSection code = text_to_scan();
  std::set<Function> found;
  for (const uint64_t place : places_of_constant(code.bytes, code.address, constant)) {
    if (const auto function = function_at(place)) found.insert(*function);
  }
  return within_search_limit(found);
}

std::vector<Function> CodeIndex::functions_where(const std::function<bool(Bytes)>& test) const {
  const ElfSection code = text_to_scan();
  std::set<Function> found;
  uint64_t previous_end = 0;
  for (const Function& function : functions_.functions()) {
    const auto bytes = slice(code.bytes, function.start - code.address, function.end - function.start);
    if (!bytes || function.start < previous_end) continue;
    previous_end = function.end;
    if (test(*bytes)) found.insert(function);
  }
  return within_search_limit(found);
}

std::vector<uint64_t> CodeIndex::pointers_to(uint64_t target) const {
  std::vector<uint64_t> addresses;
  if (!spend(file_.relocations().size() / scanned_bytes_per_decoded)) return addresses;
  for (const ElfRelocation& relocation : file_.relocations()) {
    if (relocation.type == arch::relative_relocation && static_cast<uint64_t>(relocation.addend) == target) {
      addresses.push_back(relocation.address);
    }
  }
  return addresses;
}

std::optional<uint64_t> CodeIndex::pointer_at(uint64_t address) const {
  const ElfRelocation* relocation = file_.relocation_at(address);
  if (!relocation || relocation->type != arch::relative_relocation) return std::nullopt;
  return relocation->addend;
}

}  // namespace clrprobe
