#include <fmt/core.h>
#include <sys/utsname.h>

#include <memory>

#include "base/text.h"
#include "cli/command.h"
#include "kernel/bpf_object.h"
#include "kernel/kernel_support.h"
#include "kernel/target_slot.h"
#include "kernel/uprobes.h"
#include "process/container.h"
#include "process/privileges.h"
#include "record/cpu/cpu_recorder.h"
#include "report/files/output_file.h"
#include "runtime/deployment.h"
#include "symbols/target.h"

namespace clrprobe {
namespace {

struct DoctorOptions {
  std::optional<int64_t> pid;
  SymbolizerOptions names;
};

// Prints each finding as it is made, so that a report is useful even if a later check never ends.
class Findings {
 public:
  void section(std::string_view title) { out_.print("\n{}\n", title); }
  void fact(std::string_view subject, std::string_view text) { line("", subject, text); }

  // `attempt` gives what it found, or throws the cause and the cure.
  bool check(std::string_view subject, const std::function<std::string()>& attempt) {
    try {
      line("ok", subject, attempt());
      return true;
    } catch (const Error& error) {
      line("NO", subject, error.what());
      if (!error.next_step().empty()) line("", "", "next step: " + error.next_step());
      return false;
    }
  }

  void sentence(std::string_view text) {
    out_.print("{}\n", text);
    out_.flush();
  }

 private:
  void line(std::string_view verdict, std::string_view subject, std::string_view text) {
    sentence(fmt::format("  {:<2}  {:<12}  {}", verdict, subject, printable(text)));
  }

  OutputFile out_{"-"};
};

std::string check_privileges(const Process& self) {
  const std::string status = self.read_proc_file("status");
  const std::string_view effective = status_field(status, "CapEff");
  std::string lacks;
  for (const auto& [name, purpose] : missing_capabilities(parse_unsigned(effective, 16).value_or(0))) {
    lacks += fmt::format("{}{} (to {})", lacks.empty() ? "" : ", ", name, purpose);
  }
  if (!lacks.empty()) {
    throw Error(fmt::format("user {} lacks {}", geteuid(), lacks),
                "run clrprobe as root, with sudo; in a container, add these capabilities");
  }
  if (!is_initial_user_namespace(self.read_proc_file("uid_map"))) {
    throw Error(
        "clrprobe is in a user namespace, whose capabilities do not count for BPF",
        "run it on the host, or in a container without a user namespace; the target may keep its own");
  }
  const bool is_filtered = parse_unsigned(status_field(status, "Seccomp")).value_or(0) != 0;
  return fmt::format("user {}, capabilities {}{}", geteuid(), effective,
                     is_filtered ? ", under a seccomp filter" : "");
}

std::string check_lockdown() {
  // The file lists every mode, with the current one in brackets.
  const std::string modes = kernel_setting("/sys/kernel/security/lockdown");
  if (modes.find("[confidentiality]") != std::string::npos) {
    throw Error("the kernel is locked down for confidentiality, which forbids tracing",
                "boot with lockdown=integrity, which is all that Secure Boot needs");
  }
  if (modes.find("[integrity]") != std::string::npos) return "integrity, which allows tracing";
  return modes.empty() ? "not built in, or securityfs is not mounted" : "none";
}

std::string check_bpf() {
  const BpfObject loaded({.programs = {"on_probe"}});
  return "the kernel has BTF and accepts clrprobe's stack walker";
}

std::string check_uprobes() {
  if (has_multi_uprobes()) return "through multi-uprobe links";
  if (kernel_setting("/sys/bus/event_source/devices/uprobe/type").empty()) {
    throw Error("the kernel has no uprobes",
                "boot a kernel built with CONFIG_UPROBE_EVENTS=y; in a container, mount /sys");
  }
  return fmt::format(
      "through perf events, for which many kernels want CAP_SYS_ADMIN; perf_event_paranoid is {}",
      kernel_setting("/proc/sys/kernel/perf_event_paranoid"));
}

std::string check_perf_events() {
  check_cpu();
  return "for cpu, annotate and calls; perf_event_paranoid is " +
         kernel_setting("/proc/sys/kernel/perf_event_paranoid");
}

bool examine_machine(Findings& findings, bool has_target) {
  findings.section("Machine");
  utsname system{};
  uname(&system);
  findings.fact("kernel", fmt::format("{} {} {}, {} processors", system.sysname, system.release,
                                      system.machine, sysconf(_SC_NPROCESSORS_ONLN)));
  const Process self(getpid());
  const bool privileged = findings.check("privileges", [&] { return check_privileges(self); });
  const bool unlocked = findings.check("lockdown", check_lockdown);
  const bool loads = findings.check("BPF", check_bpf);
  // A process of our own user needs fewer capabilities, so with a target the attempts decide.
  const bool is_ready =
      loads && findings.check("uprobes", check_uprobes) && unlocked && (privileged || has_target);
  if (loads) findings.check("perf events", check_perf_events);
  return is_ready;
}

std::string describe_process(const Process& process) {
  const std::string status = process.read_proc_file("status");
  const std::string_view users = status_field(status, "Uid");
  std::string text = fmt::format("{}, user {}, {} threads", status_field(status, "State"),
                                 users.substr(0, users.find('\t')), status_field(status, "Threads"));
  if (process.inner_pid() != process.pid()) text += fmt::format(", inner PID {}", process.inner_pid());
  if (const auto id = container_id_in(process.read_proc_file("cgroup"))) text += ", container " + *id;
  return text;
}

void describe_runtime(Findings& findings, const Runtime& runtime) {
  findings.fact("runtime", fmt::format("{}, {}, {}", runtime.description(), deployment_of(runtime),
                                       c_library_of(runtime)));
  const Mapping& mapping = runtime.module().mapping();
  findings.fact("file", mapping.path +
                            (mapping.deleted ? " (deleted or replaced since; the mapped file is used)" : ""));
  const std::string build_id = runtime.file().build_id();
  findings.fact("build id", build_id.empty() ? "none" : build_id);
  const bool is_stripped = runtime.module().symbols().size() == runtime.file().exported_symbols().size();
  findings.fact("symbols", is_stripped                         ? "stripped"
                           : runtime.file().section(".symtab") ? "in the file"
                                                               : "from a debug file");
}

// The facts come before the checks, which may refuse the process.
void describe_target(Findings& findings, pid_t pid, const SymbolizerOptions& names) {
  const Process process(pid);
  findings.fact("command", process.command_line());
  findings.fact("state", describe_process(process));
  try {
    if (const auto runtime = Runtime::find(process, names.debug_files)) describe_runtime(findings, *runtime);
  } catch (const Error&) {
    // For a build that is not recognised, its identity is what a bug report needs most.
    if (const auto module = find_module_exporting(process, "g_dacTable")) {
      findings.fact("file", module->mapping().path);
      findings.fact("build id", module->file().build_id());
    }
    throw;
  }
}

// The same proof that a recording makes, at a function that ran when the runtime was loaded and never runs
// again.
std::string check_probes(Target& target) {
  const ElfModule& module = target.runtime().module();
  BpfObject bpf({.programs = {"on_probe"}, .ring_bytes = 1 << 16});
  const TargetSlot slot(bpf, target.process());
  const ElfSection initializers = module.file().section(".init_array").value_or(ElfSection());
  for (uint64_t offset = 0; offset < initializers.bytes.size(); offset += 8) {
    const std::array sites = {ProbeSite{module.code().pointer_at(initializers.address + offset).value_or(0)}};
    if (!is_safe_probe_site(target.process(), module, sites[0].address)) continue;
    Uprobes(target.process(), module, bpf.program("on_probe"), sites, bpf.closer()).attach();
    return "BPF recognises its threads, and a trial probe showed in its memory";
  }
  throw Error("the runtime has no idle function at which to try a probe", "report it with this output");
}

bool examine_target(Findings& findings, pid_t pid, const SymbolizerOptions& names, bool machine_is_ready) {
  findings.section(fmt::format("Process {}", pid));
  std::optional<Target> target;
  const bool is_attached = findings.check("attach", [&] {
    describe_target(findings, pid, names);
    target.emplace(pid, TargetOptions{.names = names}).wait_until_ready();
    return "its memory and files can be read, and its code can be named";
  });
  if (!is_attached || !target) return false;
  for (const std::string& warning : target->symbolizer().take_warnings()) findings.fact("warning", warning);
  const bool takes_probes =
      !machine_is_ready || findings.check("probes", [&] { return check_probes(*target); });

  findings.section(machine_is_ready && takes_probes ? "Commands"
                   : machine_is_ready               ? "Commands, once probes reach the process"
                                                    : "Commands, once the machine's problems are cured");
  for (const Command& command : all_commands()) {
    if (command.check) findings.check(command.name, [&] { return command.check(target->runtime()); });
  }
  return takes_probes;
}

ExitStatus run_doctor(const DoctorOptions& options) {
  Findings findings;
  findings.sentence("clrprobe " CLRPROBE_VERSION);
  bool ready = examine_machine(findings, options.pid.has_value());
  if (options.pid) {
    ready = examine_target(findings, static_cast<pid_t>(*options.pid), options.names, ready) && ready;
  } else if (ready) {
    findings.sentence("\nThis machine is ready. To check a process too: clrprobe doctor -p PID");
  }
  return ready ? ExitStatus::Result : ExitStatus::Failure;
}

Action define_doctor(Options& options) {
  auto values = std::make_shared<DoctorOptions>();
  options.integer("-p,--pid", "PID", values->pid, 1, INT32_MAX,
                  "Also check this process, and each command on it");
  options.list("--debug-file", "FILE", values->names.debug_files,
               "Symbols for a stripped native file, matched by build id");
  return [values](const std::vector<std::string>&) { return run_doctor(*values); };
}

}  // namespace

Command doctor_command() {
  return {.name = "doctor",
          .summary = "Say what works here and on a process, and why not",
          .examples = {"sudo clrprobe doctor", "sudo clrprobe doctor -p PID"},
          .define = define_doctor};
}

}  // namespace clrprobe
