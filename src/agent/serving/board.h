#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <vector>

#include "agent/outputs/export.h"

namespace clrprobe {

// What requests are answered from. They can reach nothing else.
class Board {
 public:
  void pin(uint32_t pid, std::shared_ptr<const Export> profile);
  void withdraw(ProfileKind kind, uint32_t pid);
  // Those of processes that have ended stay for a scraper to find, but not for ever.
  void expire(uint64_t before_unix_ns);
  std::vector<std::shared_ptr<const Export>> latest(ProfileKind kind) const;

  void set_metrics(std::string text);
  std::string metrics() const;

 private:
  using Key = std::pair<ProfileKind, uint32_t>;

  void erase(const Key& key);

  mutable std::mutex mutex_;
  std::map<Key, std::shared_ptr<const Export>> latest_;
  size_t bytes_ = 0;
  std::string metrics_;
};

}  // namespace clrprobe
