#pragma once

#include <map>
#include <vector>

#include "arch/instruction.h"
#include "base/bytes.h"
#include "profile/listing.h"
#include "record/annotate/source_files.h"
#include "symbols/target.h"

namespace clrprobe {

// Lists a copy of a body. Callees and lines are looked up in the target, so they need the code to be live.
class Disassembler {
 public:
  Disassembler(Target& target, std::vector<std::string> source_folders)
      : target_(target), sources_(target.process(), std::move(source_folders)) {}

  std::vector<ListedInstruction> list(Bytes code, uint64_t start, bool is_live);

 private:
  using Constants = std::map<Register, uint64_t>;

  std::string callee_of(const Instruction& transfer, const Constants& constants);
  void add_places(std::vector<ListedInstruction>& listed, uint64_t start);

  Target& target_;
  SourceFiles sources_;
};

}  // namespace clrprobe
