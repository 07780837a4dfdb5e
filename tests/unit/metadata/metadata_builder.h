#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace clrprobe {

template <typename T>
void append_value(std::vector<uint8_t>& bytes, T value) {
  for (size_t i = 0; i < sizeof(T); ++i)
    bytes.push_back(static_cast<uint8_t>(static_cast<uint64_t>(value) >> (8 * i)));
}

// Writes small metadata, in which every index takes two bytes. A four-byte column is given as two cells.
class MetadataBuilder {
 public:
  uint16_t string(const std::string& text) {
    const size_t index = strings_.size();
    strings_.insert(strings_.end(), text.c_str(), text.c_str() + text.size() + 1);
    return index;
  }
  uint16_t blob(const std::vector<uint8_t>& bytes) {
    const size_t index = blobs_.size();
    blobs_.push_back(bytes.size());
    blobs_.insert(blobs_.end(), bytes.begin(), bytes.end());
    return index;
  }
  void row(int table, const std::vector<uint16_t>& cells) { rows_[table].push_back(cells); }

  void module(const std::string& name) { row(0, {0, string(name), 2, 0, 0}); }
  // The methods added from now on are this type's.
  void type(const std::string& name_space, const std::string& name, uint16_t enclosing = 0) {
    row(2, {static_cast<uint16_t>(enclosing == 0 ? 1 : 2), 0, string(name), string(name_space), 0, 1,
            static_cast<uint16_t>(rows_[6].size() + 1)});
    if (enclosing != 0) row(0x29, {static_cast<uint16_t>(rows_[2].size()), enclosing});
  }
  void method(const std::string& name) { row(6, {0, 0, 0, 0, string(name), 0, 1}); }

  std::vector<uint8_t> build(const std::string& table_stream = "#~") const {
    std::vector<uint8_t> guids(16);
    guids.resize(32, version_id);
    const std::map<std::string, std::vector<uint8_t>> streams = {
        {table_stream, tables()},
        {"#Strings", strings_},
        {"#Blob", blobs_},
        {"#GUID", guids},
        {"#Pdb", std::vector<uint8_t>(32, version_id)}};
    std::vector<uint8_t> header = {'B', 'S', 'J', 'B', 1,   0,   1, 0, 0, 0, 0, 0,
                                   4,   0,   0,   0,   'v', '4', 0, 0, 0, 0, 5, 0};
    constexpr size_t header_size = 128;
    std::vector<uint8_t> content;
    for (const auto& [name, bytes] : streams) {
      append_value<uint32_t>(header, header_size + content.size());
      append_value<uint32_t>(header, bytes.size());
      header.insert(header.end(), name.begin(), name.end());
      header.resize(header.size() / 4 * 4 + 4);
      content.insert(content.end(), bytes.begin(), bytes.end());
    }
    header.resize(header_size);
    header.insert(header.end(), content.begin(), content.end());
    return header;
  }

  uint8_t version_id = 7;
  bool sorted = true;

 private:
  std::vector<uint8_t> tables() const {
    std::vector<uint8_t> bytes = {0, 0, 0, 0, 2, 0, 0, 1};
    uint64_t present = 0;
    for (const auto& [table, rows] : rows_) present |= uint64_t{1} << table;
    append_value(bytes, present);
    append_value(bytes, sorted ? present : 0);
    for (const auto& [table, rows] : rows_) append_value<uint32_t>(bytes, rows.size());
    for (const auto& [table, rows] : rows_) {
      for (const auto& cells : rows) {
        for (const uint16_t cell : cells) append_value(bytes, cell);
      }
    }
    return bytes;
  }

  std::vector<uint8_t> strings_{0};
  std::vector<uint8_t> blobs_{0};
  std::map<int, std::vector<std::vector<uint16_t>>> rows_;
};

}  // namespace clrprobe
