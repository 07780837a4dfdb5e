#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace clrprobe {

// One line of /proc/PID/maps.
struct Mapping {
  uint64_t start = 0;
  uint64_t end = 0;
  uint64_t file_offset = 0;
  uint64_t device = 0;
  uint64_t inode = 0;
  bool writable = false;
  bool executable = false;
  bool shared = false;
  bool deleted = false;
  std::string path;  // As the target sees it, without " (deleted)". It may be another file by now.

  bool contains(uint64_t address) const { return address >= start && address < end; }
  bool same_file(const Mapping& other) const { return inode == other.inode && device == other.device; }
};

// The kernel gives paths from the reader's root. This gives one from `root`, if it lies below that.
std::string_view path_from_root(std::string_view path, std::string_view root);

std::vector<Mapping> parse_mappings(std::string_view maps, std::string_view root = "/");

// The mappings must be sorted by address, as the kernel lists them.
const Mapping* find_mapping(const std::vector<Mapping>& mappings, uint64_t address);

}  // namespace clrprobe
