#include "runtime/runtime.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include <map>
#include "base/error.h"
#include "base/text.h"
#include "runtime/alloc/gc_heap.h"

namespace clrprobe {
namespace {

bool exports(const ElfFile& file, std::string_view name) {
  const auto symbols = file.exported_symbols();
  return std::ranges::find(symbols, name, &ElfSymbol::name) != symbols.end();
}

// `question` names the test, whose answer for each file is remembered.
std::unique_ptr<ElfModule> find_module(const Process& process, const std::vector<std::string>& debug_files,
                                       const std::string& question,
                                       const std::function<bool(const ElfFile&)>& is_wanted) {
  constexpr size_t max_answers = 8192;
  constexpr uint64_t max_searched_bytes = 512 << 20;
  static std::map<std::pair<FileIdentity, std::string>, bool> answers;

  uint64_t searched_bytes = 0;
  for (const Mapping& mapping : process.mappings()) {
    if (!mapping.executable || mapping.shared || mapping.inode == 0) continue;
    FileDescriptor descriptor = process.open_mapped_file(mapping);
    if (!descriptor && errno == EPERM) {
      throw system_error(fmt::format("cannot open the files that process {} has mapped", process.pid()),
                         EPERM,
                         "run clrprobe as root, with sudo; in a container, grant the capabilities that "
                         "`clrprobe doctor` lists");
    }
    if (!descriptor) continue;

    const std::pair key(identity_of(descriptor), question);
    if (!answers.contains(key)) {
      if (answers.size() == max_answers) answers.clear();
      const auto file = ElfFile::open(std::move(descriptor));
      const bool answer = file && is_wanted(*file);
      answers[key] = answer;
      searched_bytes += file ? file->bytes_read() : 0;
    }
    // A single-file app maps its bundled assemblies from the same file, often below its own code.
    if (auto module = answers[key] ? ElfModule::open(process, mapping, debug_files) : nullptr) return module;
    if (searched_bytes > max_searched_bytes) {
      throw Error(fmt::format("the libraries of process {} have more than {} MB of tables to search",
                              process.pid(), max_searched_bytes >> 20),
                  fmt::format("look for damaged or forged files in /proc/{}/maps", process.pid()));
    }
  }
  return nullptr;
}

std::optional<RuntimeVersion> version_stamped_in(const CodeIndex& code) {
  for (const char* section : {".data", ".rodata"}) {
    if (const auto version =
            parse_version_stamp(as_text(code.file().section(section).value_or(ElfSection()).bytes)))
      return version;
  }
  return std::nullopt;
}

// Single-file hosts hide the hosting API, and 2.1 and 3.1 hide the debugger's table.
bool is_coreclr(const ElfFile& file) {
  return exports(file, "g_dacTable") || exports(file, "DotNetRuntimeInfo") ||
         (exports(file, "coreclr_initialize") && exports(file, "GetCLRRuntimeHost"));
}

bool is_mono(const ElfFile& file) {
  return exports(file, "mono_jit_init");
}

bool is_native_aot(const ElfFile& file) {
  return exports(file, "DotNetRuntimeDebugHeader") || file.section("__managedcode").has_value();
}

}  // namespace

std::string RuntimeVersion::text() const {
  return patch ? fmt::format("{}.{}.{}", major, minor, *patch) : fmt::format("{}.{}", major, minor);
}

std::optional<RuntimeVersion> parse_version_stamp(std::string_view data) {
  constexpr std::string_view stamp = "@(#)Version ";
  const size_t start = data.find(stamp);
  if (start == std::string_view::npos) return std::nullopt;
  std::string_view text = data.substr(start + stamp.size(), 40);
  std::vector<int> parts;
  for (const std::string_view part : split(text.substr(0, text.find_first_not_of("0123456789.")), '.')) {
    if (part.size() > 6) return std::nullopt;
    parts.push_back(static_cast<int>(parse_unsigned(part).value_or(0)));
  }
  if (parts.size() < 3) return std::nullopt;
  if (parts[0] == 4) return RuntimeVersion{parts[1] >= 700 ? 3 : 2, 1};
  // A build made outside the official pipeline is stamped 42.42.42.42424.
  if (parts[0] < 5 || parts[0] == 42) return std::nullopt;
  return RuntimeVersion{parts[0], parts[1], parts[2] / 100};
}

std::unique_ptr<ElfModule> find_module_exporting(const Process& process, std::string_view symbol,
                                                 const std::vector<std::string>& debug_files) {
  return find_module(process, debug_files, std::string(symbol),
                     [&](const ElfFile& file) { return exports(file, symbol); });
}

std::unique_ptr<Runtime> Runtime::find(const Process& process, const std::vector<std::string>& debug_files) {
  auto module = find_module(process, debug_files, "is coreclr", is_coreclr);
  if (!module) return nullptr;
  const auto version = module->code().once(version_stamped_in);
  if (version && module->file().machine() == arch::elf_machine)
    return std::unique_ptr<Runtime>(new Runtime(process, std::move(module), *version));
  throw Error(
      fmt::format("unrecognised build of the .NET runtime: {} states no version", module->mapping().path),
      fmt::format("report it with the output of `clrprobe doctor -p {}`", process.pid()));
}

std::optional<Error> Runtime::other_dotnet(const Process& process) {
  const std::string subject = fmt::format("process {} ({})", process.pid(), process.name());
  if (find_module(process, {}, "is mono", is_mono)) {
    return Error(subject + " runs on Mono, and clrprobe traces only CoreCLR",
                 "use Mono's own profiler: --profile=log");
  }
  if (find_module(process, {}, "is native_aot", is_native_aot)) {
    return Error(subject + " is a NativeAOT program, and clrprobe traces only CoreCLR",
                 "it is ordinary native code: use perf, or publish without PublishAot");
  }
  return std::nullopt;
}

void Runtime::refuse(const Process& process) {
  throw other_dotnet(process).value_or(
      Error(fmt::format("process {} ({}) is not a .NET process: it has no CoreCLR runtime mapped",
                        process.pid(), process.name()),
            "list the .NET processes with `clrprobe ps`"));
}

Runtime::Runtime(const Process& process, std::unique_ptr<ElfModule> module, RuntimeVersion version)
    : process_(process), module_(std::move(module)), version_(version) {}

Runtime::~Runtime() = default;

const GcHeap& Runtime::heap() const {
  if (!heap_) heap_ = std::make_unique<GcHeap>(*this);
  return *heap_;
}

bool Runtime::is_single_file() const {
  return file().section(".interp").has_value();
}

std::optional<uint64_t> Runtime::symbol(std::string_view name) const {
  const auto address = module_->symbol_address(name);
  return address ? std::optional(*address + bias()) : std::nullopt;
}

// Runtimes that do not name it have symbols, and its Thread holds its id.
pid_t Runtime::finalizer_thread() const {
  if (const pid_t named = process_.lasting_thread(); process_.thread_name(named) == finalizer_thread_name)
    return named;
  const uint64_t thread = process_.read<uint64_t>(symbol("g_pFinalizerThread").value_or(0)).value_or(0);
  const auto fields = process_.read<std::array<pid_t, 256>>(thread);
  if (!fields) return 0;
  std::vector<pid_t> found = process_.thread_ids();
  std::erase_if(found,
                [&](pid_t tid) { return std::ranges::count(*fields, process_.inner_thread_id(tid)) == 0; });
  return found.size() == 1 ? found.front() : 0;
}

bool Runtime::uses_server_gc() const {
  // 2.1 and 3.1 do not name their threads. GC_HEAP_SVR is in gc/gcinterface.h.
  constexpr uint32_t server_heap_type = 2;
  if (const auto type = symbol("g_heap_type")) return process_.read<uint32_t>(*type) == server_heap_type;
  return std::ranges::any_of(process_.thread_ids(), [this](pid_t tid) {
    return process_.thread_name(tid).starts_with(".NET Server GC");
  });
}

std::string Runtime::description() const {
  return fmt::format(".NET {}, {} GC", version_.text(), uses_server_gc() ? "server" : "workstation");
}

std::unique_ptr<ElfModule> find_standalone_gc(const Runtime& runtime) {
  auto gc = find_module_exporting(runtime.process(), "GC_Initialize");
  return gc && !gc->mapping().same_file(runtime.module().mapping()) ? std::move(gc) : nullptr;
}

bool has_coreclr(const Process& process) {
  return find_module(process, {}, "is coreclr", is_coreclr) != nullptr;
}

}  // namespace clrprobe
