#include "symbols/deps_files.h"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/bytes.h"
#include "base/regex.h"

namespace clrprobe {
namespace {

// The target chooses these files, so the work that they can cause is bounded.
constexpr size_t max_deps_folders = 32;
constexpr size_t max_folder_entries = 8192;
constexpr uint64_t max_deps_bytes = 4 << 20;
constexpr uint64_t max_all_deps_bytes = 16 << 20;
constexpr int max_deps_depth = 4;

std::string read_range(const FileDescriptor& file, uint64_t offset, size_t size) {
  std::string bytes(size, '\0');
  bytes.resize(std::max<ssize_t>(pread(file.get(), bytes.data(), size, static_cast<off_t>(offset)), 0));
  return bytes;
}

// The shared frameworks and the SDK call their own assemblies projects.
bool is_part_of_dotnet(const std::string& path) {
  static const Regex folders(R"(/shared/Microsoft\.[A-Za-z]+\.A|/sdk/\d+\.\d+\.\d\d\d)", Regex::Syntax::Perl);
  return folders.is_found_in(path);
}

const nlohmann::json& object_in(const nlohmann::json& parent, const std::string& key) {
  static const nlohmann::json none = nlohmann::json::object();
  const auto found = parent.find(key);
  return found != parent.end() && found->is_object() ? *found : none;
}

}  // namespace

Origins parse_deps(std::string_view text) {
  const auto is_needed = [](int depth, nlohmann::json::parse_event_t, nlohmann::json&) {
    return depth <= max_deps_depth + 1;
  };
  const nlohmann::json deps = nlohmann::json::parse(text, is_needed, false, true);
  Origins origins;
  for (const auto& target : object_in(deps, "targets")) {
    if (!target.is_object()) continue;
    for (const auto& [library, assets] : target.items()) {
      const nlohmann::json& listed = object_in(object_in(deps, "libraries"), library);
      const nlohmann::json type = listed.value("type", nlohmann::json());
      // A plain reference to a file may be anybody's.
      if (type != "project" && type != "package" && type != "runtimepack") continue;
      for (const char* list : {"runtime", "runtimeTargets"}) {
        for (const auto& file : object_in(assets, list).items())
          origins.try_emplace(std::filesystem::path(file.key()).stem(),
                              type == "project" ? Origin::Project : Origin::Library);
      }
    }
  }
  return origins;
}

Origin DepsFiles::origin_of(const std::string& assembly, const std::string& path) {
  if (is_part_of_dotnet(path)) return Origin::Library;
  if (folders_.empty()) {
    read_bundle();
    read_folder(std::filesystem::path(process_.executable_path()).parent_path());
  }
  // A package's code for one platform lies below the app, in runtimes/linux/lib/net8.0/.
  if (path.starts_with('/')) read_folder(path.substr(0, std::min(path.rfind('/'), path.rfind("/runtimes/"))));
  if (const auto listed = origins_.find(assembly); listed != origins_.end()) return listed->second;
  // An app that was built and not published may load its packages from NuGet's own folder.
  return path.find("/.nuget/packages/") == std::string::npos ? Origin::Unlisted : Origin::Library;
}

void DepsFiles::read_folder(const std::string& folder) {
  if (folders_.size() == max_deps_folders || !folders_.insert(folder).second) return;
  const FileDescriptor found = process_.locate(folder + '/');
  if (!found) return;
  std::error_code error;
  std::filesystem::directory_iterator entry(descriptor_path(found), error);
  for (size_t count = 0; !error && entry != end(entry) && count < max_folder_entries;
       ++count, entry.increment(error)) {
    const std::string name = entry->path().filename();
    if (!name.ends_with(".deps.json")) continue;
    const FileDescriptor file = process_.open_file(std::filesystem::path(folder + '/') / name);
    if (struct stat status{}; file && fstat(file.get(), &status) == 0) read_at(file, 0, status.st_size);
  }
}

// The manifest is the end of a single-file app: a header, then an entry for each file. The header has the
// version, the count of files, an id of 12 or 32 characters, and where the deps.json lies. See
// Microsoft.NET.HostModel/Bundle/Manifest.cs. The pointer to it is somewhere in megabytes of the host, so it
// is looked for by its shape.
void DepsFiles::read_bundle() {
  constexpr uint64_t max_manifest_bytes = 256 << 10;
  const FileDescriptor file = process_.open_file(process_.executable_path());
  struct stat status {};
  if (!file || fstat(file.get(), &status) != 0) return;
  const auto size = static_cast<uint64_t>(status.st_size);
  const std::string tail = read_range(file, size - std::min(size, max_manifest_bytes), max_manifest_bytes);
  for (const std::string_view version :
       {std::string_view("\6\0\0\0\0\0\0\0", 8), std::string_view("\2\0\0\0\0\0\0\0", 8)}) {
    for (size_t at = 0; (at = tail.find(version, at)) != std::string::npos; ++at) {
      ByteReader header(as_bytes(std::string_view(tail).substr(at + version.size())));
      const auto files = header.read<uint32_t>();
      const auto id_length = header.read<uint8_t>();
      header.take(id_length);
      const auto offset = header.read<uint64_t>();
      const auto length = header.read<uint64_t>();
      if (files == 0 || files > max_folder_entries || id_length < 12 || offset == 0 || offset > size ||
          length == 0 || length > size - offset)
        continue;
      read_at(file, offset, length);
      if (!origins_.empty()) return;
    }
  }
}

void DepsFiles::read_at(const FileDescriptor& file, uint64_t offset, uint64_t size) {
  if (size > max_deps_bytes || bytes_read_ + size > max_all_deps_bytes) return;
  bytes_read_ += size;
  origins_.merge(parse_deps(read_range(file, offset, size)));
}

}  // namespace clrprobe
