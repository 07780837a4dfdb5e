// Preloaded, it ends its process with SIGKILL as soon as a file has been given a name.
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

static pid_t victim;

__attribute__((constructor)) static void remember_victim(void) {
  victim = getpid();
}

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): the C library's are reserved.
int linkat(int from_folder, const char* from, int to_folder, const char* to, int flags) {
  const long result = syscall(SYS_linkat, from_folder, from, to_folder, to, flags);
  kill(victim, SIGKILL);
  return (int)result;
}
