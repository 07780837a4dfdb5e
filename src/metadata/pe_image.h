#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "metadata/region.h"

namespace clrprobe {

// The GUID and time stamp that tie an assembly to its portable PDB.
using PdbId = std::array<uint8_t, 20>;

struct PdbReference {
  PdbId id{};
  std::string path;  // On the machine that built the assembly.
  Region embedded;   // The PDB itself, deflated, if the assembly carries it.
};

// A PE file in memory.
class PeImage {
 public:
  enum class Form { Flat, LaidOut };  // As on disk, or with each section at its RVA.

  static std::optional<PeImage> open(const Memory& memory, uint64_t base, Form form);
  // In whichever form leads to a metadata root.
  static std::optional<PeImage> open_assembly(const Memory& memory, uint64_t base);

  // From the RVA to the end of its section.
  Region at(uint32_t rva) const;
  Region metadata() const;
  // Of an assembly with its own code or of a composite image; empty if there is none.
  Region ready_to_run_header() const;
  std::optional<PdbReference> pdb_reference() const;

 private:
  struct Directory {
    uint32_t rva = 0;
    uint32_t size = 0;
  };
  struct Section {
    char name[8];
    uint32_t virtual_size, rva, file_size, file_offset;
    uint32_t unused[4];
  };

  Region at(const Directory& directory) const { return at(directory.rva).part(0, directory.size); }
  Region cli_directory(uint64_t offset) const;
  Region exported(std::string_view name) const;

  Region whole_;
  Form form_ = Form::Flat;
  std::array<Directory, 15> directories_{};
  std::vector<Section> sections_;
};

}  // namespace clrprobe
