#include "binary/elf_image.h"

#include <sys/stat.h>
#include <algorithm>
#include <map>
#include "base/clock.h"

namespace clrprobe {

FileIdentity identity_of(const FileDescriptor& file) {
  struct stat status {};
  fstat(file.get(), &status);
  const auto ns = [](const timespec& time) { return time.tv_sec * ns_per_second + time.tv_nsec; };
  return {status.st_dev, status.st_ino, static_cast<uint64_t>(status.st_size), ns(status.st_mtim),
          ns(status.st_ctim)};
}

std::shared_ptr<const ElfImage> ElfImage::of(const FileDescriptor& file) {
  constexpr size_t max_identities = 4096;
  // Forgeries of one build id must not make each newcomer read its file again and again.
  constexpr size_t max_with_one_id = 4;
  static std::map<FileIdentity, std::weak_ptr<ElfImage>> by_identity;
  static std::multimap<std::string, std::weak_ptr<ElfImage>> by_build_id;

  const FileIdentity identity = identity_of(file);
  if (const auto known = by_identity.find(identity); known != by_identity.end() && !known->second.expired())
    return known->second.lock();
  auto opened = ElfFile::open(file.duplicate());
  if (!opened) return nullptr;

  if (by_identity.size() == max_identities) by_identity.clear();
  std::erase_if(by_build_id, [](const auto& entry) { return entry.second.expired(); });
  const std::string id = opened->build_id();
  for (auto [other, end] = by_build_id.equal_range(id); other != end; ++other) {
    const auto image = other->second.lock();
    image->file_->read_all_and_close();
    if (!image->file_->has_same_content(file)) continue;
    by_identity[identity] = image;
    return image;
  }
  const auto image = std::make_shared<ElfImage>(std::move(opened));
  by_identity[identity] = image;
  if (!id.empty() && by_build_id.count(id) < max_with_one_id) by_build_id.emplace(id, image);
  return image;
}

const std::vector<ElfSymbol>& ElfImage::symbols() const {
  if (symbols_) return *symbols_;
  std::vector<ElfSymbol> all = file_->exported_symbols();
  std::ranges::copy(file_->internal_symbols(), std::back_inserter(all));
  std::ranges::stable_sort(all, {}, &ElfSymbol::address);
  return symbols_.emplace(std::move(all));
}

std::shared_ptr<const std::vector<ElfSymbol>> ElfImage::symbols_with(const ElfImage& debug_file) const {
  std::erase_if(merged_symbols_, [](const auto& each) { return each.second.expired(); });
  if (auto known = merged_symbols_[&debug_file].lock()) return known;
  auto merged = std::make_shared<std::vector<ElfSymbol>>(symbols().size() + debug_file.symbols().size());
  std::ranges::merge(symbols(), debug_file.symbols(), merged->begin(), {}, &ElfSymbol::address,
                     &ElfSymbol::address);
  merged_symbols_[&debug_file] = merged;
  return merged;
}

}  // namespace clrprobe
