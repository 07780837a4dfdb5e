#include "kernel/bpf_object.h"

#include <fmt/core.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstdarg>

#include <atomic>
#include "arch/unwinding.h"
#include "base/resources.h"
#include "base/text.h"
#include "kernel/kernel_support.h"
#include "kernel/skeleton.h"

namespace clrprobe {
namespace {

constexpr uint32_t max_unsent_stacks = 8192;
constexpr uint32_t max_descendants = 8192;
constexpr uint32_t max_survivor_tables = 32;

int print_libbpf_message(libbpf_print_level level, const char* format, va_list arguments) {
  char* text = nullptr;
  if (level == LIBBPF_DEBUG || vasprintf(&text, format, arguments) < 0) return 0;
  const std::unique_ptr<char, void (*)(void*)> owned(text, std::free);
  for (const std::string_view line : split(trim(text), '\n')) notify(line);
  return 0;
}

template <typename Entry>
std::shared_ptr<Entry> map_array(const bpf_map* array) {
  const size_t bytes = bpf_map__max_entries(array) * sizeof(Entry);
  void* entries = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, bpf_map__fd(array), 0);
  if (entries == MAP_FAILED) throw kernel_refusal("cannot map a BPF table", errno);
  return {static_cast<Entry*>(entries), [bytes](Entry* first) { munmap(first, bytes); }};
}

void choose_programs(clrprobe_bpf& skeleton, const std::vector<std::string>& wanted) {
  bpf_program* program = nullptr;
  bpf_object__for_each_program(program, skeleton.obj) {
    const std::string_view name = bpf_program__name(program);
    bpf_program__set_autoload(program, name == "list_threads" || std::ranges::count(wanted, name) > 0);
    if (bpf_program__type(program) == BPF_PROG_TYPE_KPROBE && has_multi_uprobes()) {
      bpf_program__set_expected_attach_type(program, static_cast<bpf_attach_type>(multi_uprobe_attach_type));
    }
  }
}

}  // namespace

BpfObject::BpfObject(const BpfOptions& options)
    : skeleton_(nullptr, clrprobe_bpf__destroy), max_targets_(options.max_targets) {
  libbpf_set_print(std::getenv("CLRPROBE_BPF_LOG") ? print_libbpf_message : nullptr);
  require_kernel_support();
  // libbpf takes a failed test for a missing feature of the kernel.
  require_spare_descriptors(32);

  skeleton_.reset(clrprobe_bpf__open());
  if (!skeleton_) throw kernel_refusal("cannot open the embedded BPF object", errno);

  const uint32_t workspace_count = std::max(32, 2 * libbpf_num_possible_cpus());
  skeleton_->rodata->settings = {.ring_bytes = options.ring_bytes,
                                 .return_address_mask = return_address_mask(),
                                 .workspace_count = workspace_count};
  bpf_map__set_max_entries(skeleton_->maps.ring, options.ring_bytes);
  bpf_map__set_max_entries(skeleton_->maps.fuse_alarms, getpagesize());
  bpf_map__set_max_entries(skeleton_->maps.workspaces, workspace_count);
  bpf_map__set_max_entries(skeleton_->maps.targets, options.max_targets);
  bpf_map__set_max_entries(skeleton_->maps.target_ids, options.max_targets);
  bpf_map__set_max_entries(skeleton_->maps.probe_plans, options.max_plans);
  if (options.max_plans > MAX_PROBES) bpf_map__set_map_flags(skeleton_->maps.probe_plans, BPF_F_NO_PREALLOC);
  if (std::ranges::count(options.programs, "on_fork") > 0)
    bpf_map__set_max_entries(skeleton_->maps.family, max_descendants);
  if (std::ranges::count(options.programs, "on_weak_scan") > 0) {
    survivor_tables_.resize(std::min(options.max_targets, max_survivor_tables));
    bpf_map__set_max_entries(skeleton_->maps.survivors, survivor_tables_.size() * MAX_SURVIVORS);
  }
  if (std::ranges::count(options.programs, "on_native_call") > 0)
    bpf_map__set_max_entries(skeleton_->maps.native_blocks, MAX_NATIVE_BLOCKS);
  bpf_map__set_max_entries(skeleton_->maps.waits, options.max_waiting_threads);
  bpf_map__set_max_entries(skeleton_->maps.unsent_waits,
                           std::min(options.max_waiting_threads, max_unsent_stacks));
  if (options.has_chains) bpf_map__set_max_entries(skeleton_->maps.async_entries, ASYNC_SETS);
  choose_programs(*skeleton_, options.programs);
  if (const int error = clrprobe_bpf__load(skeleton_.get())) {
    // libbpf says that the kernel has no BTF when it has no room for it.
    require_spare_memory(32 << 20);
    throw system_error(
        "the kernel refused clrprobe's BPF programs", -error,
        "Linux 5.15 or later is needed; report it with the output of `clrprobe doctor`, and of this "
        "command with CLRPROBE_BPF_LOG=1");
  }

  targets_ = map_array<TargetState>(skeleton_->maps.targets);
  rules_ = map_array<RuleSet>(skeleton_->maps.rules);
  async_sets_ = map_array<AsyncSet>(skeleton_->maps.async_entries);
  witnesses_ = map_array<Witness>(skeleton_->maps.witnesses);
  survivors_ = map_array<Survivor>(skeleton_->maps.survivors);
  ring_ = std::make_unique<Ring>(skeleton_->maps.ring);
}

BpfObject::~BpfObject() = default;

int BpfObject::program(const std::string& name) const {
  return bpf_program__fd(bpf_object__find_program_by_name(skeleton_->obj, name.c_str()));
}

void BpfObject::set_plan(uint64_t probe, const ProbePlan& plan) {
  if (const int error = bpf_map__update_elem(skeleton_->maps.probe_plans, &probe, sizeof probe, &plan,
                                             sizeof plan, BPF_ANY)) {
    if (error == -E2BIG) {
      throw Error(fmt::format("{} probes are in use, which is the limit",
                              bpf_map__max_entries(skeleton_->maps.probe_plans)),
                  "record fewer processes or events at a time");
    }
    throw kernel_refusal("cannot configure a probe", -error);
  }
}

void BpfObject::remove_plan(uint64_t probe) {
  bpf_map__delete_elem(skeleton_->maps.probe_plans, &probe, sizeof probe, 0);
}

uint64_t BpfObject::kernel_bytes() const {
  const auto bytes_of = [](int descriptor) {
    return number_named(kernel_setting(fmt::format("/proc/self/fdinfo/{}", descriptor).c_str()), "memlock:");
  };
  uint64_t sum = 0;
  bpf_map* map = nullptr;
  // Older kernels count nothing for a ring buffer.
  bpf_object__for_each_map(map, skeleton_->obj) sum +=
      bpf_map__type(map) == BPF_MAP_TYPE_RINGBUF ? bpf_map__max_entries(map) : bytes_of(bpf_map__fd(map));
  bpf_program* each = nullptr;
  bpf_object__for_each_program(each, skeleton_->obj) sum += bytes_of(bpf_program__fd(each));
  return sum;
}

uint32_t BpfObject::new_target_id() {
  for (uint32_t slot = 0; slot < max_targets_; ++slot) {
    if (target_state(slot).id == 0)
      return (targets_so_far_++ % (UINT32_MAX / MAX_TARGETS) + 1) * MAX_TARGETS + slot;
  }
  throw Error(fmt::format("{} processes are being recorded, which is the limit", max_targets_),
              "record fewer at a time");
}

std::pair<std::shared_ptr<Survivor>, uint32_t> BpfObject::new_survivor_table() {
  const auto free = std::ranges::find_if(survivor_tables_, &std::weak_ptr<Survivor>::expired);
  if (free == survivor_tables_.end())
    throw Error(fmt::format("the objects of {} processes are being followed, which is the limit",
                            survivor_tables_.size()),
                "record fewer at a time");
  const auto first = static_cast<uint32_t>((free - survivor_tables_.begin()) * MAX_SURVIVORS);
  const std::shared_ptr<Survivor> table(survivors_.get() + first, [whole = survivors_](Survivor*) {});
  *free = table;
  return {table, first};
}

void BpfObject::expect_wake_up() const {
  std::atomic_ref(skeleton_->bss->reader_asleep).store(1);
}

}  // namespace clrprobe
