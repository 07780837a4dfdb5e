// The side of `kubectl clrprobe` that runs in the pod, in an image that has no shell.
#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/file.h>
#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "cli/command.h"
#include "process/child.h"
#include "report/files/output_file.h"
#include "runtime/discovery.h"

namespace clrprobe {
namespace {

constexpr const char* visit_folder = "visit";
constexpr const char* farewell_file = "visit/over";
// kubectl gives 0 or 1 when its connection breaks, so neither may be taken for the command's status.
constexpr int visit_status_base = 100;

struct VisitArguments {
  std::string step;
  std::string container_id;
  std::string file;
  std::optional<int64_t> outputs;
};

FileDescriptor open_visit_folder() {
  std::filesystem::create_directories(visit_folder);
  return FileDescriptor(open(visit_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC));
}

// An ephemeral container cannot be removed, so it must end by itself if its client is gone.
ExitStatus hold_container() {
  constexpr int max_idle_seconds = 300;
  const FileDescriptor folder = open_visit_folder();
  for (int idle = 0; idle < max_idle_seconds && !std::filesystem::exists(farewell_file); sleep(1)) {
    idle = flock(folder.get(), LOCK_EX | LOCK_NB) == 0 ? idle + 1 : 0;
    flock(folder.get(), LOCK_UN);
  }
  std::filesystem::remove_all(visit_folder);
  return ExitStatus::Result;
}

pid_t only_dotnet_process(const std::string& container_id) {
  std::vector<pid_t> all;
  std::vector<pid_t> in_container;
  for (const DotnetProcess& process : find_dotnet_processes().processes) {
    all.push_back(process.pid);
    if (process.container_id == container_id) in_container.push_back(process.pid);
  }
  if (in_container.size() == 1) return in_container.front();
  if (in_container.empty() && all.size() == 1) return all.front();
  if (all.empty()) throw Error("no .NET process runs in that container", "name another with -c");
  throw Error(fmt::format("the .NET processes {} run there", fmt::join(all, ", ")),
              "choose with -p; `kubectl clrprobe POD ps` lists them", ExitStatus::Usage);
}

void name_target(std::vector<std::string>& words, const std::string& container_id) {
  const auto command = std::ranges::find(all_commands(), words.front(), &Command::name);
  const auto settles_it = [](const std::string& word) {
    return word.starts_with("-p") || word == "--pid" || word.starts_with("--pid=") || word == "--" ||
           word == "--help" || word == "-h";
  };
  if (command != all_commands().end() && takes_process_id(command->define) &&
      std::ranges::none_of(words, settles_it))
    words.insert(words.begin() + 1, {"-p", std::to_string(only_dotnet_process(container_id))});
}

// The end of standard input is its Ctrl-C.
int run_visiting_command(std::vector<std::string> words, const VisitArguments& given) {
  constexpr int look_ms = 50;
  if (words.empty()) throw Error("no command was given", "", ExitStatus::Usage);
  name_target(words, given.container_id);
  for (int64_t i = 0; i < given.outputs.value_or(0); ++i)
    std::filesystem::create_directories(fmt::format("{}/{}", visit_folder, i));
  std::filesystem::current_path(visit_folder);
  words.insert(words.begin(), "clrprobe");
  Child child(words);
  for (pollfd input{STDIN_FILENO, POLLIN};;) {
    if (const auto status = child.wait(look_ms)) return *status;
    if (poll(&input, 1, 0) != 1) continue;
    child.send(SIGINT);
    input.fd = -1;
  }
}

ExitStatus run_and_pass_status(const std::vector<std::string>& words, const VisitArguments& given) {
  constexpr int max_status = 255;
  int status = 0;
  try {
    status = run_visiting_command(words, given);
  } catch (const Error& error) {
    status = report_failure(error);
  }
  return static_cast<ExitStatus>(std::min(visit_status_base + status, max_status));
}

ExitStatus list_visit_files() {
  OutputFile out("-");
  for (const auto& entry : std::filesystem::recursive_directory_iterator(visit_folder)) {
    if (entry.is_regular_file())
      out.print("{} {}\n", entry.file_size(), entry.path().lexically_relative(visit_folder).native());
  }
  out.write("end\n");
  out.commit();
  return ExitStatus::Result;
}

ExitStatus give_visit_file(const FileDescriptor& folder, const std::string& name) {
  constexpr size_t piece_bytes = 1 << 20;
  const FileDescriptor file(openat(folder.get(), name.c_str(), O_RDONLY | O_CLOEXEC));
  OutputFile out("-");
  for (;;) {
    const auto piece = file.read_up_to(piece_bytes);
    if (!piece) throw system_error("cannot read " + name, errno);
    if (piece->empty()) break;
    out.write(*piece);
  }
  out.commit();
  return ExitStatus::Result;
}

ExitStatus visit(const VisitArguments& given, const std::vector<std::string>& words) {
  if (given.step == "hold") return hold_container();
  const FileDescriptor folder = open_visit_folder();
  flock(folder.get(), LOCK_SH);
  if (given.step == "run") return run_and_pass_status(words, given);
  if (given.step == "list") return list_visit_files();
  if (given.step == "give") return give_visit_file(folder, given.file);
  OutputFile(farewell_file).commit();
  return ExitStatus::Result;
}

Action define_visit(Options& options) {
  const auto given = std::make_shared<VisitArguments>();
  options.choice("STEP", {"hold", "run", "list", "give", "end"}, given->step, "What to do");
  options.require("STEP");
  options.text("--container-id", "ID", given->container_id, "run: where to look for the process");
  options.integer("--outputs", "COUNT", given->outputs, 0, 100, "run: how many numbered folders to make");
  options.text("--file", "NAME", given->file, "give: which file");
  return [given](const std::vector<std::string>& words) { return visit(*given, words); };
}

}  // namespace

Command visit_command() {
  return {.name = "visit", .define = define_visit, .starts_programs = true};
}

}  // namespace clrprobe
