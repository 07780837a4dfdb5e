#include "record/annotate/source_files.h"

#include <fcntl.h>

#include <algorithm>
#include <array>
#include <filesystem>

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

namespace clrprobe {

SourceFiles::SourceFiles(const Process& process, std::vector<std::string> folders)
    : process_(process), folders_(std::move(folders)) {
  for (const std::string& folder : folders_) {
    if (std::error_code ignored; !std::filesystem::is_directory(folder, ignored))
      throw Error("cannot read sources from " + folder + ": it is not a folder", "check --source-path");
  }
}

FileDescriptor SourceFiles::find(const std::string& path) const {
  // The target chose the path, and root reads it.
  constexpr std::array endings = {".cs", ".fs", ".vb", ".razor", ".cshtml"};
  if (std::ranges::none_of(endings, [&](const char* ending) { return path.ends_with(ending); })) return {};
  // The longest ending of the path that exists in a folder.
  for (size_t slash = 0; slash != std::string::npos; slash = path.find('/', slash + 1)) {
    if (path.find("..", slash) != std::string::npos) continue;
    for (const std::string& folder : folders_) {
      const std::string candidate = folder + '/' + path.substr(slash);
      if (auto file = reopen_if_regular(FileDescriptor(open(candidate.c_str(), O_PATH | O_CLOEXEC))))
        return file;
    }
  }
  FileDescriptor file = process_.open_file(path);
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) return {};
  const bool is_edited_since_start = status.st_mtim.tv_sec * ns_per_second > process_.start_unix_ns();
  const bool is_public = (status.st_mode & S_IROTH) != 0;
  return is_public && !is_edited_since_start ? std::move(file) : FileDescriptor();
}

std::string SourceFiles::line(const std::string& path, uint32_t number) {
  constexpr size_t max_files = 32;
  constexpr size_t max_file_bytes = 2 << 20;
  constexpr size_t max_line_bytes = 160;
  if (texts_.size() == max_files) texts_.clear();
  const auto [entry, is_new] = texts_.try_emplace(path);
  if (is_new) entry->second = find(path).read_up_to(max_file_bytes).value_or("");

  std::string_view rest = entry->second;
  constexpr std::string_view byte_order_mark = "\xef\xbb\xbf";
  if (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
  for (; number > 1 && !rest.empty(); --number)
    rest.remove_prefix(std::min(rest.find('\n'), rest.size() - 1) + 1);
  return std::string(trim(rest.substr(0, rest.find_first_of("\r\n"))).substr(0, max_line_bytes));
}

}  // namespace clrprobe
