#include "symbols/perf_map.h"

#include <sys/stat.h>

#include <algorithm>

#include "base/text.h"

namespace clrprobe {
namespace {

constexpr size_t max_perf_map_line = 64 << 10;

std::optional<uint64_t> take_hexadecimal(std::string_view& text) {
  text = trim(text);
  std::string_view word = text.substr(0, text.find_first_of(" \t"));
  text.remove_prefix(word.size());
  if (word.starts_with("0x") || word.starts_with("0X")) word.remove_prefix(2);
  return parse_unsigned(word, 16);
}

std::optional<PerfMapEntry> parse_perf_map_line(std::string_view text) {
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  const auto start = take_hexadecimal(text);
  const auto size = take_hexadecimal(text);
  text = trim(text);
  if (!start || !size || text.empty() || *start + *size <= *start) return std::nullopt;
  return PerfMapEntry{*start, *size, std::string(text)};
}

std::string read_file_part(const FileDescriptor& file, uint64_t offset, size_t size) {
  std::string text(size, '\0');
  text.resize(std::max<ssize_t>(pread(file.get(), text.data(), size, static_cast<off_t>(offset)), 0));
  return text;
}

}  // namespace

void PerfMap::catch_up() {
  struct stat status {};
  if (too_large_ || fstat(file_.get(), &status) != 0) return;
  file_size_ = status.st_size;
  if (file_size_ < consumed_) start_again();
  const auto within_limits = [this] {
    return file_size_ <= bytes_left_ && entry_count() <= max_entries && lines_read_ <= max_lines;
  };
  while (consumed_ < file_size_ && within_limits()) {
    const std::string chunk =
        read_file_part(file_, consumed_, std::min(file_size_ - consumed_, max_perf_map_line));
    size_t start = 0;
    for (size_t end = 0; (end = chunk.find('\n', start)) != std::string::npos; start = end + 1) {
      if (!std::exchange(in_overlong_line_, false)) add({&chunk[start], end - start}, consumed_ + start);
    }
    // A last line without its end is still being written.
    if (start == 0 && chunk.size() < max_perf_map_line) break;
    in_overlong_line_ = start == 0;
    consumed_ += start == 0 ? chunk.size() : start;
  }
  too_large_ = !within_limits();
  if (too_large_) layers_ = {};
}

void PerfMap::start_again() {
  bytes_left_ -= std::exchange(consumed_, 0);
  in_overlong_line_ = false;
  layers_ = {};
}

void PerfMap::add(std::string_view text, uint64_t offset) {
  ++lines_read_;
  const auto entry = parse_perf_map_line(text);
  if (!entry) return;
  place(0, entry->start,
        {entry->size, static_cast<uint32_t>(offset), static_cast<uint32_t>(text.size()),
         entry->name.starts_with("stub<") || entry->name.find("Stub") != std::string::npos});
}

// A method that begins where another did has replaced it, but a block of stubs may begin with one.
bool PerfMap::surrounds(uint64_t start, const Line& line, uint64_t inner_start, const Line& inner) {
  return line.size > inner.size && (start < inner_start || (start == inner_start && line.is_stub)) &&
         inner_start + inner.size <= start + line.size;
}

void PerfMap::place(size_t layer, uint64_t start, const Line& line) {
  if (layer == layers_.size()) return;
  Layer& lines = layers_[layer];
  const uint64_t end = start + line.size;
  auto other = lines.lower_bound(start);
  if (other != lines.begin() && start - std::prev(other)->first < std::prev(other)->second.size) --other;
  while (other != lines.end() && other->first < end) {
    const auto [other_start, other_line] = *other;

    if (surrounds(start, line, other_start, other_line)) return place(layer + 1, start, line);
    other = lines.erase(other);
    if (surrounds(other_start, other_line, start, line)) place(layer + 1, other_start, other_line);
  }
  lines.emplace(start, line);
}

size_t PerfMap::entry_count() const {
  size_t count = 0;
  for (const Layer& layer : layers_) count += layer.size();
  return count;
}

std::optional<PerfMapEntry> PerfMap::read_entry(uint64_t start, const Line& line) const {
  constexpr uint32_t max_kept_bytes = 4096;
  auto entry = parse_perf_map_line(read_file_part(file_, line.offset, std::min(line.length, max_kept_bytes)));
  if (!entry || entry->start != start || entry->size != line.size) return std::nullopt;

  return entry;
}

std::optional<PerfMapEntry> PerfMap::find(uint64_t address) {
  catch_up();
  for (const Layer& lines : layers_) {
    const auto after = lines.upper_bound(address);
    if (after == lines.begin()) continue;
    const auto& [start, line] = *std::prev(after);
    if (address - start >= line.size) continue;
    auto entry = read_entry(start, line);
    // The file was emptied and has outgrown its old size since we last looked.
    if (!entry) start_again();
    return entry;
  }
  return std::nullopt;
}

std::vector<PerfMapEntry> PerfMap::entries() {
  catch_up();
  std::vector<PerfMapEntry> all;
  for (const Layer& lines : layers_) {
    for (const auto& [start, line] : lines) {
      if (auto entry = read_entry(start, line)) all.push_back(*std::move(entry));
    }
  }
  return all;
}

bool PerfMap::is_too_large() {
  catch_up();
  return too_large_;
}

}  // namespace clrprobe
