#include "runtime/elf_module.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/mman.h>

#include <algorithm>
#include <climits>

#include <utility>
#include "base/text.h"

namespace clrprobe {
namespace {

// The vDSO has no file, but its mapping is a whole ELF image.
FileDescriptor copy_of_vdso(const Process& process, const Mapping& mapping) {
  const auto image =
      process.read_bytes(mapping.start, std::min<uint64_t>(mapping.end - mapping.start, 1 << 20));
  FileDescriptor copy(memfd_create("vdso", MFD_CLOEXEC));
  if (write(copy.get(), image.data(), image.size()) < 0) return {};
  return copy;
}

std::shared_ptr<const ElfImage> open_own_file(const std::string& path) {
  return ElfImage::of(FileDescriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)));
}

}  // namespace

std::unique_ptr<ElfModule> ElfModule::open(const Process& process, const Mapping& code,
                                           const std::vector<std::string>& debug_files) {
  FileDescriptor descriptor =
      code.path == "[vdso]" ? copy_of_vdso(process, code) : process.open_mapped_file(code);
  if (!descriptor) return nullptr;
  auto image = ElfImage::of(descriptor);
  const auto address = image ? image->file().code_address(code.file_offset) : std::nullopt;
  if (!address) {
    errno = ENOEXEC;
    return nullptr;
  }
  return std::unique_ptr<ElfModule>(new ElfModule(process, code, std::move(descriptor), std::move(image),
                                                  code.start - *address, debug_files));
}

ElfModule::ElfModule(const Process& process, Mapping mapping, FileDescriptor descriptor,
                     std::shared_ptr<const ElfImage> image, uint64_t bias,
                     std::vector<std::string> debug_files)
    : process_(process),
      mapping_(std::move(mapping)),
      descriptor_(std::move(descriptor)),
      image_(std::move(image)),
      bias_(bias),
      debug_files_(std::move(debug_files)) {}

// Whatever led to a file, only the same build id makes it this module's.
std::shared_ptr<const ElfImage> ElfModule::find_debug_file() const {
  const std::string id = file().build_id();
  if (id.size() < 4) return nullptr;
  const auto matches = [&id](const auto& image) { return image && image->file().build_id() == id; };
  const std::string by_id =
      fmt::format("/usr/lib/debug/.build-id/{}/{}.debug", id.substr(0, 2), id.substr(2));

  std::vector<std::string> own_paths = debug_files_;
  own_paths.push_back(by_id);
  for (const std::string& path : own_paths) {
    if (auto file = open_own_file(path); matches(file)) return file;
  }

  std::vector<std::string> target_paths = {by_id};
  const std::string_view link = as_text(file().section(".gnu_debuglink").value_or(ElfSection()).bytes);
  if (const std::string_view name = base_name(link.substr(0, std::min<size_t>(link.find('\0'), PATH_MAX)));
      !name.empty()) {
    const std::string folder = mapping_.path.substr(0, mapping_.path.rfind('/'));
    for (const std::string& place : {folder, folder + "/.debug", "/usr/lib/debug" + folder}) {
      target_paths.push_back(fmt::format("{}/{}", place, name));
    }
  }
  for (const std::string& path : target_paths) {
    if (auto file = ElfImage::of(process_.open_file(path)); matches(file)) return file;
  }
  return nullptr;
}

const std::vector<ElfSymbol>& ElfModule::symbols() const {
  if (!has_looked_for_debug_file_ && !file().section(".symtab") && (debug_file_ = find_debug_file()))
    with_debug_symbols_ = image_->symbols_with(*debug_file_);
  // Only now, since memory may have run out above.
  has_looked_for_debug_file_ = true;
  return debug_file_ ? *with_debug_symbols_ : image_->symbols();
}

uint64_t ElfModule::held_bytes() const {
  const uint64_t table_bytes = symbols().size() * sizeof(ElfSymbol);
  return table_bytes + file().bytes_read() + (debug_file_ ? debug_file_->file().bytes_read() : 0);
}

std::optional<uint64_t> ElfModule::symbol_address(std::string_view name) const {
  const auto it = std::ranges::find(symbols(), name, &ElfSymbol::name);
  return it == symbols().end() ? std::nullopt : std::optional(it->address);
}

bool ElfModule::starts_function_symbol(uint64_t address) const {
  return std::any_of(std::ranges::lower_bound(symbols(), address, {}, &ElfSymbol::address),
                     std::ranges::upper_bound(symbols(), address, {}, &ElfSymbol::address),
                     [](const ElfSymbol& symbol) { return symbol.type == STT_FUNC; });
}

}  // namespace clrprobe
