// Runs a .NET program on a second thread. The main thread exits at SIGUSR1, and the process lives on.
// Usage: host LIBHOSTFXR DOTNET_ROOT APP.dll [ARGUMENT]...
#include <dlfcn.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

struct CommandLine {
  int count;
  char** words;
};

struct HostParameters {
  size_t size;
  const char* host_path;
  const char* dotnet_root;
};

typedef int Initialize(int count, char** words, const struct HostParameters* parameters, void** context);
typedef int RunApp(void* context);

static void* run_program(void* argument) {
  const struct CommandLine* line = argument;
  void* hostfxr = dlopen(line->words[1], RTLD_NOW);
  if (!hostfxr) abort();
  Initialize* initialize = (Initialize*)dlsym(hostfxr, "hostfxr_initialize_for_dotnet_command_line");
  RunApp* run_app = (RunApp*)dlsym(hostfxr, "hostfxr_run_app");
  const struct HostParameters parameters = {sizeof parameters, line->words[0], line->words[2]};
  void* context = NULL;
  if (initialize(line->count - 3, line->words + 3, &parameters, &context) != 0) abort();
  exit(run_app(context));
}

int main(int argc, char** argv) {
  static struct CommandLine line;
  line = (struct CommandLine){argc, argv};
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGUSR1);
  pthread_sigmask(SIG_BLOCK, &signals, NULL);
  pthread_t thread = 0;
  pthread_create(&thread, NULL, run_program, &line);
  int received = 0;
  sigwait(&signals, &received);
  pthread_exit(NULL);
}
