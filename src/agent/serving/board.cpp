#include "agent/serving/board.h"

#include <algorithm>

namespace clrprobe {

static uint64_t end_of(const Export& profile) {
  return profile.start_unix_ns + profile.duration_ns;
}

void Board::erase(const Key& key) {
  if (const auto entry = latest_.extract(key)) bytes_ -= entry.mapped()->pprof.size();
}

void Board::pin(uint32_t pid, std::shared_ptr<const Export> profile) {
  constexpr size_t max_bytes = 32'000'000;
  const std::lock_guard lock(mutex_);
  const Key key(profile->kind, pid);
  erase(key);
  bytes_ += profile->pprof.size();
  latest_[key] = std::move(profile);
  while (bytes_ > max_bytes)
    erase(Key(
        std::ranges::min_element(latest_, {}, [](const auto& each) { return end_of(*each.second); })->first));
}

void Board::withdraw(ProfileKind kind, uint32_t pid) {
  const std::lock_guard lock(mutex_);
  erase({kind, pid});
}

void Board::expire(uint64_t before_unix_ns) {
  const std::lock_guard lock(mutex_);
  for (auto entry = latest_.begin(); entry != latest_.end();) {
    const auto [key, profile] = *entry++;
    if (end_of(*profile) < before_unix_ns) erase(key);
  }
}

std::vector<std::shared_ptr<const Export>> Board::latest(ProfileKind kind) const {
  const std::lock_guard lock(mutex_);
  std::vector<std::shared_ptr<const Export>> found;
  for (const auto& [key, profile] : latest_) {
    if (key.first == kind) found.push_back(profile);
  }
  return found;
}

void Board::set_metrics(std::string text) {
  const std::lock_guard lock(mutex_);
  metrics_ = std::move(text);
}

std::string Board::metrics() const {
  const std::lock_guard lock(mutex_);
  return metrics_;
}

}  // namespace clrprobe
