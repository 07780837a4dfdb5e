#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "metadata/ready_to_run.h"
#include "runtime/naming/code_body.h"
#include "runtime/naming/code_ranges.h"
#include "runtime/naming/entry_point_map.h"

namespace clrprobe {

// Code in ReadyToRun images, composite ones included.
class PrecompiledCode {
 public:
  explicit PrecompiledCode(const RuntimeMemory& runtime);

  // Nothing if the range is not of a ReadyToRun image.
  std::optional<CodeBody> body_at(const CodeRange& range, uint64_t address);
  // Of the methods that the runtime has prepared to run.
  std::vector<uint64_t> entry_points(const CodeRange& range);
  // See CodeMap::methods().
  void add_methods(const CodeRange& range, std::vector<CodeBody>& bodies);

 private:
  // Module -> ReadyToRunInfo -> the composite image's ReadyToRunInfo -> buckets.
  struct MapPath {
    uint32_t info, composite, buckets;
  };

  const ReadyToRunImage* image_of(const CodeRange& range);
  EntryPointMap map_of(const CodeRange& range) const;
  bool find_method(const CodeRange& range, const ReadyToRunImage& image, uint32_t index,
                   CodeBody& body) const;
  void confirm_path(const CodeRange& range, const ReadyToRunImage& image);
  bool path_leads_to_map(const CodeRange& range, const ReadyToRunImage& image) const;
  bool search_info(const CodeRange& range, const ReadyToRunImage& image, uint64_t info);

  const RuntimeMemory& runtime_;
  MapPath path_;
  bool path_confirmed_ = false;
  int searches_left_ = 16;
  // By base address. The runtime never unloads such an image: it does not use them in collectible contexts.
  std::unordered_map<uint64_t, std::optional<ReadyToRunImage>> images_;
};

}  // namespace clrprobe
