#include "binary/code_index.h"
#include "binary/usdt.h"
#include "fuzz/fuzz.h"
#include "symbols/native_code.h"

namespace clrprobe {

const FuzzedParser elf_parser("elf", [](Bytes input) {
  const auto file = ElfFile::open(file_holding(input));
  if (!file) return;
  file->build_id();
  read_usdt_probes(*file);
  const CodeIndex code(*file);
  file->internal_symbols();
  for (const ElfSymbol& symbol : file->exported_symbols()) {
    readable_symbol(symbol.name);
    file->code_address(file->code_file_offset(symbol.address).value_or(0));
    code.pointer_at(symbol.address);
  }
  for (const Function& function : FunctionTable(*file).functions()) {
    code.rule_at(function.start);
    code.rule_at(function.end - 1);
  }
});

}  // namespace clrprobe
