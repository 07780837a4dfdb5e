#include "agent/outputs/store.h"

#include <fmt/format.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <filesystem>

#include "base/clock.h"
#include "base/error.h"
#include "base/sudo.h"
#include "report/files/output_file.h"
#include "report/files/stored_name.h"
#include "report/numbers.h"

namespace clrprobe {
namespace {

constexpr size_t max_remembered_files = 4096;
// In case someone else adds or removes files.
constexpr uint64_t survey_period_ns = 3600 * ns_per_second;
constexpr time_t draft_life_seconds = 600;

}  // namespace

Store::Store(StoreOptions options) : options_(std::move(options)) {
  namespace fs = std::filesystem;
  std::error_code error;
  if (fs::create_directories(options_.folder, error)) {
    fs::permissions(options_.folder, fs::perms::owner_all, error);
    if (const auto caller = sudo_caller();
        caller && lchown(options_.folder.c_str(), caller->uid, caller->gid) != 0)
      error.assign(errno, std::generic_category());
  }
  if (error) throw system_error("cannot make the folder " + options_.folder, error.value(), "check --dir");
  try {
    const OutputFile trial(options_.folder + "/trial");
  } catch (const Error& refusal) {
    if (refusal.error_number() == 0) throw;
    // A full disk may have room later.
    if (refusal.error_number() != ENOSPC)
      throw system_error("cannot write in " + options_.folder, refusal.error_number(), "check --dir");
  }
  struct statvfs disk {};
  if (statvfs(options_.folder.c_str(), &disk) == 0)
    block_bytes_ = std::clamp<uint64_t>(disk.f_frsize, 1, 4096);
  survey();
}

void Store::survey() {
  oldest_.clear();
  knows_all_ = true;
  bytes_ = 0;
  surveyed_ns_ = monotonic_ns();
  std::error_code error;
  for (std::filesystem::directory_iterator entry(options_.folder, error), end; entry != end;
       entry.increment(error)) {
    const std::string name = entry->path().filename();
    const bool is_draft = is_draft_name(name);
    struct stat status {};
    if (!(is_draft || parse_stored_name(name)) || lstat(entry->path().c_str(), &status) != 0 ||
        !S_ISREG(status.st_mode))
      continue;
    if (is_draft) {
      if (status.st_mtime + draft_life_seconds < time(nullptr)) unlink(entry->path().c_str());
      continue;
    }
    bytes_ += on_disk(status.st_size);
    remember(name);
  }
}

void Store::remember(const std::string& name) {
  if (!knows_all_ && (oldest_.empty() || name > *oldest_.rbegin())) return;
  oldest_.insert(name);
  if (oldest_.size() <= max_remembered_files) return;
  oldest_.erase(std::prev(oldest_.end()));
  knows_all_ = false;
}

const std::string* Store::oldest() {
  if (oldest_.empty() && !knows_all_) survey();
  return oldest_.empty() ? nullptr : &*oldest_.begin();
}

void Store::remove_oldest() {
  const std::string path = options_.folder + "/" + *oldest_.begin();
  struct stat status {};
  if (lstat(path.c_str(), &status) != 0 && errno == ENOENT) return survey();
  if (unlink(path.c_str()) != 0)
    throw system_error("cannot remove an old recording from " + options_.folder, errno);
  bytes_ -= std::min(bytes_, on_disk(status.st_size));
  oldest_.erase(oldest_.begin());
}

void Store::remove_expired() {
  if (monotonic_ns() > surveyed_ns_ + survey_period_ns) survey();
  while (const std::string* name = oldest()) {
    if (parse_stored_name(*name).value_or(StoredName()).end_unix_ns() + options_.keep_ns >
        clock_ns(CLOCK_REALTIME))
      return;
    remove_oldest();
  }
}

// The targets may need the last of it.
bool Store::would_fill_disk(uint64_t bytes) const {
  constexpr uint64_t max_reserve_bytes = 200'000'000;
  struct statvfs disk {};
  return statvfs(options_.folder.c_str(), &disk) == 0 && disk.f_blocks > 0 &&
         disk.f_bavail * disk.f_frsize <
             bytes + std::min(max_reserve_bytes, disk.f_blocks * disk.f_frsize / 50);
}

Delivery Store::write(const std::string& name, std::string_view bytes) {
  const uint64_t size = on_disk(bytes.size());
  if (size > options_.max_bytes)
    return {Delivery::Outcome::Never, fmt::format("a recording of {} is larger than --max-size",
                                                  format_bytes(static_cast<double>(size)))};
  try {
    remove_expired();
    while (bytes_ + size > options_.max_bytes && oldest()) remove_oldest();
    if (would_fill_disk(size))
      return {Delivery::Outcome::Later, fmt::format("the disk of {} is full, or nearly", options_.folder)};
    OutputFile file(options_.folder + "/" + name);
    file.write(bytes);
    file.commit();
  } catch (const Error& error) {
    return {Delivery::Outcome::Later, error.what()};
  }
  bytes_ += size;
  remember(name);
  return {};
}

}  // namespace clrprobe
