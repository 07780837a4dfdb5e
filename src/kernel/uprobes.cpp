#include "kernel/uprobes.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <algorithm>

#include "arch/probing.h"
#include "base/text.h"
#include "kernel/kernel_support.h"
#include "process/overlay.h"

namespace clrprobe {
namespace {

uint32_t uprobe_event_type() {
  const FileDescriptor file(open("/sys/bus/event_source/devices/uprobe/type", O_RDONLY | O_CLOEXEC));
  const auto type = parse_unsigned(trim(file.read_up_to(32).value_or("")));
  if (!type) throw Error("the kernel has no uprobes", "boot a kernel built with CONFIG_UPROBE_EVENTS=y");
  return *type;
}

}  // namespace

bool is_safe_probe_site(const Process& process, const ElfModule& module, uint64_t address,
                        bool is_known_instruction) {
  if (!module.file().code_file_offset(address)) return false;
  // Hand-written assembly may have a symbol and no unwind information.
  if (!is_known_instruction && !module.code().is_instruction_boundary(address) &&
      !module.starts_function_symbol(address))
    return false;
  const Bytes in_file = module.file().bytes_at(address);
  const auto instruction = decode_instruction(in_file, address);
  if (!instruction || instruction->operation == Operation::Trap ||
      !is_steppable(in_file.first(instruction->length)))
    return false;
  constexpr uint64_t look_back_bytes = 64;
  const uint64_t distance = std::min(
      address - module.code().function_at(address).value_or(Function{address}).start, look_back_bytes);
  if (is_inside_atomic_sequence(
          slice(module.file().bytes_at(address - distance), 0, distance).value_or(Bytes())))
    return false;
  // Another tracer's breakpoint may be there already.
  return is_same_but_for_breakpoint(process.read_bytes(module.bias() + address, instruction->length),
                                    in_file.first(instruction->length));
}

Uprobes::Uprobes(const Process& process, const ElfModule& module, int program,
                 std::span<const ProbeSite> sites, BackgroundCloser& closer)
    : process_(process), module_(module), program_(program), closer_(closer) {
  for (const ProbeSite& site : sites) {
    if (!is_safe_probe_site(process, module, site.address, site.is_known_instruction)) {
      if (process.memory_is_gone())
        throw Error(fmt::format("process {} exited before it could be traced", process.pid()));
      throw Error(fmt::format("refusing to probe {}+{:#x}: it is not the start of an unchanged instruction",
                              module.mapping().path, site.address),
                  fmt::format("report it with the output of `clrprobe doctor -p {}`", process.pid()));
    }
    addresses_.push_back(site.address);
    file_offsets_.push_back(module.file().code_file_offset(site.address).value_or(0));
    cookies_.push_back(site.probe);
  }
}

Uprobes::~Uprobes() {
  detach();
}

bool Uprobes::attached() const {
  const std::lock_guard lock(links_mutex_);
  return !links_.empty();
}

void Uprobes::attach() {
  const std::lock_guard lock(links_mutex_);
  if (attached() || file_offsets_.empty() || process_.has_exited()) return;
  if (attach_to(lower_file_ ? lower_file_ : module_.descriptor()) || attach_to_lower_layer()) return;
  const std::string& path = module_.mapping().path;
  if (lower_layer_paths(process_.read_proc_file("mountinfo"), path).empty()) {
    throw Error(fmt::format("the kernel accepted probes in {}, but did not put them into process {}", path,
                            process_.pid()),
                fmt::format("report it with the output of `clrprobe doctor -p {}`", process_.pid()));
  }
  throw Error(
      fmt::format(
          "overlayfs has copied {} up since process {} mapped it, and probes do not reach the mapped file",
          path, process_.pid()),
      "run clrprobe where the mount's lower layers can be seen, as on the host, or restart the process; cpu, "
      "offcpu and annotate work as it is");
}

bool Uprobes::attach_to(const FileDescriptor& file) {
  const std::string path = descriptor_path(file);
  // A multi-uprobe link finds the address space through the main thread. Without one it still runs its
  // program at every hit, so a bare perf event on another thread puts the breakpoint in.
  if (has_multi_uprobes()) link_all(path);
  if (!has_multi_uprobes() || process_.main_thread_has_exited()) {
    for (size_t i = 0; i < file_offsets_.size(); ++i) {
      FileDescriptor event = open_perf_event(path, file_offsets_[i]);
      if (!event) continue;
      if (has_multi_uprobes()) {
        links_.push_back(std::move(event));
      } else {
        link_perf_event(event, cookies_[i]);
      }
    }
  }
  if (shows_breakpoints(addresses_)) return true;
  detach();
  return false;
}

// After a copy-up every path through the mount, map_files too, leads to the copy. A file that is not the
// mapped one gets no breakpoint in the target, so a wrong guess does no harm.
bool Uprobes::attach_to_lower_layer() {
  for (const std::string& path :
       lower_layer_paths(process_.read_proc_file("mountinfo"), module_.mapping().path)) {
    const auto file =
        ElfFile::open(reopen_if_regular(FileDescriptor(open(path.c_str(), O_PATH | O_CLOEXEC))));
    const auto has_same_site = [&](uint64_t address) {
      return file->code_file_offset(address) == module_.file().code_file_offset(address) &&
             std::ranges::equal(file->bytes_at(address), module_.file().bytes_at(address));
    };
    if (!file || !std::ranges::all_of(addresses_, has_same_site) || !attach_to(file->file())) continue;
    lower_file_ = reopen_if_regular(file->file());
    return true;
  }
  return false;
}

void Uprobes::link_all(const std::string& path) {
  FileDescriptor link(create_multi_uprobe({program_, path, file_offsets_.data(), cookies_.data(),
                                           static_cast<uint32_t>(cookies_.size()), process_.pid()}));
  if (!link && errno != ESRCH) throw kernel_refusal("cannot attach a uprobe", errno);
  if (link) links_.push_back(std::move(link));
}

// The event stands for the whole address space, for as long as its thread lives.
FileDescriptor Uprobes::open_perf_event(const std::string& path, uint64_t file_offset) const {
  static const uint32_t type = uprobe_event_type();
  perf_event_attr attributes{.type = type, .size = sizeof attributes};
  attributes.uprobe_path = reinterpret_cast<uint64_t>(path.c_str());
  attributes.probe_offset = file_offset;
  FileDescriptor event(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, process_.lasting_thread(), -1, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!event && errno != ESRCH) throw perf_refusal("cannot attach a uprobe", errno);
  return event;
}

void Uprobes::link_perf_event(const FileDescriptor& event, uint64_t cookie) {
  FileDescriptor link = link_to_perf_event(program_, event, cookie);
  if (!link) throw kernel_refusal("cannot attach a BPF program to a uprobe", errno);
  links_.push_back(std::move(link));
}

// Not always a trap: the kernel may turn a long no-op into a call. A site that cannot be read is gone with
// its process or library.
bool Uprobes::shows_breakpoints(std::span<const uint64_t> addresses) const {
  return std::ranges::none_of(
             addresses,
             [this](uint64_t address) {
               return std::ranges::equal(
                   process_.read_bytes(module_.bias() + address, arch::instruction_alignment),
                   module_.file().bytes_at(address).first(arch::instruction_alignment));
             }) ||
         process_.is_ending();
}

bool Uprobes::are_in_place() const {
  const std::lock_guard lock(links_mutex_);
  // Those of one link come and go together.
  const bool has_one_link = links_.size() == 1;
  return !attached() || shows_breakpoints(std::span(addresses_).first(has_one_link ? 1 : addresses_.size()));
}

void Uprobes::detach() {
  const std::lock_guard lock(links_mutex_);
  for (FileDescriptor& link : links_) closer_.close(std::move(link), closing_);
  links_.clear();
}

uint64_t past_landing_pad(const ElfModule& module, uint64_t address) {
  const auto first = decode_instruction(module.file().bytes_at(address), address);
  return first && first->is_landing_pad ? first->end() : address;
}

}  // namespace clrprobe
