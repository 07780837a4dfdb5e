// The runtime packs have no `dotnet`, and NuGet has none for arm64. All that it does is to start the hostfxr
// beside it.
#include <dlfcn.h>
#include <glob.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int (*HostMain)(int count, char** words, const char* host, const char* root, const char* program);

int main(int count, char** words) {
  char* host = realpath("/proc/self/exe", NULL);
  char* root = dirname(strdup(host));
  char pattern[4096];
  snprintf(pattern, sizeof pattern, "%s/host/fxr/*/libhostfxr.so", root);
  glob_t found;
  void* library = glob(pattern, 0, NULL, &found) == 0 ? dlopen(found.gl_pathv[0], RTLD_LAZY) : NULL;
  if (!library) return fprintf(stderr, "cannot load %s\n", pattern), 1;
  snprintf(pattern, sizeof pattern, "%s.dll", host);
  return ((HostMain)dlsym(library, "hostfxr_main_startupinfo"))(count, words, host, root, pattern);
}
