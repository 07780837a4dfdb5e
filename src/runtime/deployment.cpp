#include "runtime/deployment.h"

#include <algorithm>

#include "base/text.h"
#include "runtime/runtime.h"

namespace clrprobe {
namespace {

std::string_view folder_holding(std::string_view path) {
  return path.substr(0, path.rfind('/'));
}

}  // namespace

std::string_view deployment_from_paths(std::string_view runtime_path, std::string_view executable_path) {
  const std::string_view folder = folder_holding(runtime_path);
  const std::string_view above = base_name(folder_holding(folder));
  if (above == "Microsoft.NETCore.App") return "framework-dependent";
  if (folder == folder_holding(executable_path)) return "self-contained";
  // A bundle unpacks itself into BASE/PROGRAM/BUNDLE_ID/.
  if (above == base_name(executable_path)) return "self-extracting";
  return "custom host";
}

std::string_view deployment_of(const Runtime& runtime) {
  if (runtime.is_single_file()) return "single-file";
  const auto executable = runtime.process().stat_proc_file("exe");
  const std::vector<Mapping> mappings = runtime.process().mappings();
  const auto mapping = std::ranges::find_if(
      mappings, [&](const Mapping& each) { return executable && each.inode == executable->st_ino; });
  return deployment_from_paths(runtime.module().mapping().path,
                               mapping == mappings.end() ? "" : std::string_view(mapping->path));
}

std::string_view c_library_of(const Runtime& runtime) {
  const std::string_view names = as_text(runtime.file().section(".dynstr").value_or(ElfSection()).bytes);
  return names.find("GLIBC_") == std::string_view::npos ? "musl" : "glibc";
}

}  // namespace clrprobe
