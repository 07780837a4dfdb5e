#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "binary/code_index.h"
#include "binary/elf_image.h"
#include "process/process.h"

namespace clrprobe {

// An ELF file as one process has it mapped, with its separate debug file if one is found.
class ElfModule {
 public:
  // Null if the executable mapping is not of a readable ELF file; errno then tells why.
  static std::unique_ptr<ElfModule> open(const Process& process, const Mapping& code,
                                         const std::vector<std::string>& debug_files = {});

  const Mapping& mapping() const { return mapping_; }
  // Of the very file that the process has mapped, which the image may not be.
  const FileDescriptor& descriptor() const { return descriptor_; }
  const std::shared_ptr<const ElfImage>& image() const { return image_; }
  const ElfFile& file() const { return image_->file(); }
  const CodeIndex& code() const { return image_->code(); }
  // Added to an address of the file, gives the address in the process.
  uint64_t bias() const { return bias_; }

  // Those of the file and of its debug file, by address. Addresses are the file's.
  const std::vector<ElfSymbol>& symbols() const;
  std::optional<uint64_t> symbol_address(std::string_view name) const;
  bool starts_function_symbol(uint64_t address) const;
  // The memory that it takes with its symbols, which this reads.
  uint64_t held_bytes() const;

 private:
  ElfModule(const Process& process, Mapping mapping, FileDescriptor descriptor,
            std::shared_ptr<const ElfImage> image, uint64_t bias, std::vector<std::string> debug_files);
  std::shared_ptr<const ElfImage> find_debug_file() const;

  const Process& process_;
  Mapping mapping_;
  FileDescriptor descriptor_;
  std::shared_ptr<const ElfImage> image_;
  uint64_t bias_;
  std::vector<std::string> debug_files_;
  mutable bool has_looked_for_debug_file_ = false;
  mutable std::shared_ptr<const ElfImage> debug_file_;
  mutable std::shared_ptr<const std::vector<ElfSymbol>> with_debug_symbols_;
};

}  // namespace clrprobe
