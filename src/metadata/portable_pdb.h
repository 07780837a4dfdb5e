#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "metadata/metadata_tables.h"
#include "metadata/pe_image.h"

namespace clrprobe {

struct SourceLine {
  std::string file;
  uint32_t line = 0;

  bool operator==(const SourceLine&) const = default;
};

// The format is in the runtime's docs/design/specs/PortablePdb-Metadata.md.
class PortablePdb {
 public:
  static constexpr uint32_t max_embedded_bytes = 32 << 20;

  // The content lies at addresses from 0 on.
  static std::optional<PortablePdb> open(std::unique_ptr<Memory> content, uint64_t size);
  // Inflates the debug directory entry of an assembly.
  static std::optional<PortablePdb> open_embedded(const Region& entry);

  const PdbId& id() const { return id_; }
  uint64_t size() const { return size_; }
  // The last statement that starts at or before the offset.
  std::optional<SourceLine> line_at(uint32_t method_rid, uint32_t il_offset) const;

 private:
  PortablePdb() = default;
  std::string document_name(uint32_t rid) const;

  std::unique_ptr<Memory> content_;
  uint64_t size_ = 0;
  MetadataTables tables_;
  PdbId id_{};
};

}  // namespace clrprobe
