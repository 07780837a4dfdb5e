#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <array>
#include "base/file_descriptor.h"

namespace clrprobe {

// A line of a perf map: "ADDRESS SIZE NAME", the numbers in hexadecimal.
struct PerfMapEntry {
  uint64_t start = 0;
  uint64_t size = 0;
  std::string name;
};

// A perf map that its writer may still be adding to. Names stay in the file until they are asked for.
class PerfMap {
 public:
  static constexpr uint64_t max_file_bytes = 256 << 20;
  static constexpr size_t max_entries = 400'000;
  static constexpr size_t max_lines = 4'000'000;

  explicit PerfMap(FileDescriptor file) : file_(std::move(file)) {}

  // Of ranges that lie inside one another, the narrowest wins: the runtime lists a block of stubs that has
  // methods
  // in its midst. Of others that overlap, the last one wins: the earlier code is gone.
  std::optional<PerfMapEntry> find(uint64_t address);
  std::vector<PerfMapEntry> entries();
  // Past a limit the map names nothing, since an unread line could overrule any other. Bytes and lines count
  // again each time that the file is rewritten.
  bool is_too_large();
  // These two tell of the file as it was when last asked.
  bool has_only_other_text() const { return file_size_ > 0 && entry_count() == 0; }
  bool ends_in_half_a_line() const { return consumed_ < file_size_; }

 private:
  struct Line {
    uint64_t size;
    uint32_t offset;
    uint32_t length;
    bool is_stub;
  };
  // By their start.
  using Layer = std::map<uint64_t, Line>;

  void catch_up();
  void start_again();
  void add(std::string_view text, uint64_t offset);
  void place(size_t layer, uint64_t start, const Line& line);
  static bool surrounds(uint64_t start, const Line& line, uint64_t inner_start, const Line& inner);
  std::optional<PerfMapEntry> read_entry(uint64_t start, const Line& line) const;
  size_t entry_count() const;

  FileDescriptor file_;
  uint64_t file_size_ = 0;
  uint64_t consumed_ = 0;
  uint64_t bytes_left_ = max_file_bytes;  // What the present content of the file may hold.
  size_t lines_read_ = 0;
  bool in_overlong_line_ = false;
  bool too_large_ = false;
  // The ranges of one layer do not overlap, and a range lies in an earlier layer than those around it.
  std::array<Layer, 4> layers_;
};

}  // namespace clrprobe
