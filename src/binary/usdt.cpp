#include "binary/usdt.h"

namespace clrprobe {

std::vector<UsdtProbe> read_usdt_probes(const ElfFile& file) {
  constexpr uint32_t usdt_note = 3;
  const auto padded = [](uint64_t size) { return (size + 3) / 4 * 4; };
  std::vector<UsdtProbe> probes;
  ByteReader notes(file.section(".note.stapsdt").value_or(ElfSection()).bytes);
  while (notes.remaining() > 0) {
    const auto header = notes.read<Elf64_Nhdr>();
    notes.take(padded(header.n_namesz));
    // The probe's address, that of .stapsdt.base, that of the semaphore; then provider, name and arguments.
    ByteReader note(notes.take(padded(header.n_descsz)));
    const auto address = note.read<uint64_t>();
    note.read<uint64_t>();
    const bool has_semaphore = note.read<uint64_t>() != 0;
    const std::string_view strings = as_text(note.take(note.remaining()));
    const std::string_view name = strings.substr(strings.find('\0') + 1);
    if (note.ok() && header.n_type == usdt_note)
      probes.push_back({name.substr(0, name.find('\0')), address, has_semaphore});
  }
  return probes;
}

}  // namespace clrprobe
