#pragma once

#include <array>
#include <memory>
#include <optional>
#include <vector>
#include "binary/code_index.h"
#include "binary/elf_file.h"

namespace clrprobe {

// Changes whenever the content may have.
using FileIdentity = std::array<uint64_t, 5>;

FileIdentity identity_of(const FileDescriptor& file);

// An ELF file with all that was learnt from it. It knows no process, and lives while some process uses it.
class ElfImage {
 public:
  // The image of this very file, or of one with the same content, as the same library in another container
  // is. A build id only suggests that, since a target can forge it. Null if it is not an ELF file.
  static std::shared_ptr<const ElfImage> of(const FileDescriptor& file);

  explicit ElfImage(std::unique_ptr<ElfFile> file) : file_(std::move(file)), code_(*file_) {}

  const ElfFile& file() const { return *file_; }
  const CodeIndex& code() const { return code_; }
  // By address; among aliases the exported name comes first.
  const std::vector<ElfSymbol>& symbols() const;
  // With those of its debug file. Whoever holds the result must hold both images.
  std::shared_ptr<const std::vector<ElfSymbol>> symbols_with(const ElfImage& debug_file) const;

 private:
  std::unique_ptr<ElfFile> file_;
  CodeIndex code_;
  mutable std::optional<std::vector<ElfSymbol>> symbols_;
  mutable std::map<const ElfImage*, std::weak_ptr<const std::vector<ElfSymbol>>> merged_symbols_;
};

}  // namespace clrprobe
