#include "tracing/uprobes.h"

#include <bpf/bpf.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

#include <algorithm>

#include "base/text.h"
#include "tracing/kernel_support.h"
#include "tracing/steppable.h"

namespace clrprobe {
namespace {

uint32_t uprobe_event_type() {
  const FileDescriptor file(open("/sys/bus/event_source/devices/uprobe/type", O_RDONLY | O_CLOEXEC));
  const auto type = parse_unsigned(trim(file.read_up_to(32).value_or("")));
  if (!type) throw Error("the kernel has no uprobes", "boot a kernel built with CONFIG_UPROBE_EVENTS=y");
  return *type;
}

// Hand-written assembly may have a symbol and no unwind information.
bool is_function_symbol(const Module& module, uint64_t address) {
  const auto& symbols = module.symbols();
  return std::any_of(std::ranges::lower_bound(symbols, address, {}, &ElfSymbol::address),
                     std::ranges::upper_bound(symbols, address, {}, &ElfSymbol::address),
                     [](const ElfSymbol& symbol) { return symbol.type == STT_FUNC; });
}

}  // namespace

bool is_safe_probe_site(const Process& process, const Module& module, uint64_t address) {
  if (!module.file().code_file_offset(address)) return false;
  if (!module.code().is_instruction_boundary(address) && !is_function_symbol(module, address)) return false;
  const Bytes in_file = module.file().bytes_at(address);
  const auto instruction = decode_instruction(in_file, address);
  if (!instruction || instruction->operation == Operation::Trap ||
      !is_steppable(in_file.first(instruction->length)))
    return false;
  std::vector<uint8_t> in_memory = process.read_bytes(module.bias() + address, instruction->length);
  // Another tracer's breakpoint may be there already.
  constexpr uint8_t breakpoint = 0xcc;
  if (!in_memory.empty() && in_memory[0] == breakpoint) in_memory[0] = in_file[0];
  return std::ranges::equal(in_memory, in_file.first(instruction->length));
}

Uprobes::Uprobes(const Process& process, const Module& module, int program, std::span<const ProbeSite> sites)
    : process_(process), module_(module), program_(program) {
  for (const ProbeSite& site : sites) {
    if (!is_safe_probe_site(process, module, site.address)) {
      if (process.memory_is_gone())
        throw Error(fmt::format("process {} exited before it could be traced", process.pid()));
      throw Error(fmt::format("refusing to probe {}+{:#x}: it is not the start of an unchanged instruction",
                              module.mapping().path, site.address),
                  fmt::format("report it with the output of `clrprobe doctor -p {}`", process.pid()));
    }
    file_offsets_.push_back(module.file().code_file_offset(site.address).value_or(0));
    cookies_.push_back(site.probe);
  }
}

Uprobes::~Uprobes() {
  detach();
}

void Uprobes::attach() {
  if (attached() || file_offsets_.empty() || process_.has_exited()) return;
  if (!has_multi_uprobes()) {
    for (size_t i = 0; i < file_offsets_.size(); ++i) attach_perf_event(file_offsets_[i], cookies_[i]);
    return;
  }
  FileDescriptor link(
      create_multi_uprobe({program_, descriptor_path(module_.file().file()), file_offsets_.data(),
                           cookies_.data(), static_cast<uint32_t>(cookies_.size()), process_.pid()}));
  if (!link && errno != ESRCH) throw kernel_refusal("cannot attach a uprobe", errno);
  if (link) links_.push_back(std::move(link));
}

void Uprobes::attach_perf_event(uint64_t file_offset, uint64_t cookie) {
  static const uint32_t type = uprobe_event_type();
  const std::string path = descriptor_path(module_.file().file());
  perf_event_attr attributes{.type = type, .size = sizeof attributes};
  attributes.uprobe_path = reinterpret_cast<uint64_t>(path.c_str());
  attributes.probe_offset = file_offset;
  const FileDescriptor event(static_cast<int>(
      syscall(SYS_perf_event_open, &attributes, process_.pid(), -1, -1, PERF_FLAG_FD_CLOEXEC)));
  if (!event && errno == ESRCH) return;
  if (!event) throw kernel_refusal("cannot attach a uprobe", errno);
  bpf_link_create_opts options{.sz = sizeof options};
  options.perf_event.bpf_cookie = cookie;
  const int link = bpf_link_create(program_, event.get(), BPF_PERF_EVENT, &options);
  if (link < 0) throw kernel_refusal("cannot attach a BPF program to a uprobe", -link);
  links_.emplace_back(link);
}

void Uprobes::detach() {
  for (FileDescriptor& link : links_) closer_->close(std::move(link));
  links_.clear();
}

}  // namespace clrprobe
