#pragma once

#include <set>
#include <string>

#include "agent/outputs/outbox.h"
#include "base/file_descriptor.h"

namespace clrprobe {

struct StoreOptions {
  std::string folder;
  uint64_t keep_ns = 0;
  uint64_t max_bytes = 0;
};

// A folder of recordings within an age and a size. It touches no file that is not named as an agent's.
class Store {
 public:
  // Makes the folder. Throws if nothing can be written there.
  explicit Store(StoreOptions options);

  Delivery write(const std::string& name, std::string_view bytes);
  void remove_expired();

 private:
  void survey();
  void remember(const std::string& name);
  const std::string* oldest();
  void remove_oldest();
  uint64_t on_disk(uint64_t bytes) const { return (bytes + block_bytes_ - 1) / block_bytes_ * block_bytes_; }
  bool would_fill_disk(uint64_t bytes) const;

  StoreOptions options_;
  uint64_t block_bytes_ = 1;
  uint64_t bytes_ = 0;
  uint64_t surveyed_ns_ = 0;
  // There may be millions, so only the first are kept in memory.
  std::set<std::string> oldest_;
  bool knows_all_ = true;
};

}  // namespace clrprobe
