// bin/clrprobe of the self-contained bundle. Distributions ship some of our libraries only as shared objects,
// so the program cannot be linked statically. This can, and it starts the program under the bundle's own
// loader and libraries, wherever the bundle is. It sets no variable that a traced command would inherit.

#include <sys/auxv.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <string>
#include <vector>

int main(int argc, char** argv) {
  char self[PATH_MAX];
  if (realpath(reinterpret_cast<const char*>(getauxval(AT_EXECFN)), self) == nullptr) {
    std::perror("clrprobe: cannot find its own folder");
    return 1;
  }
  const std::string folder = std::string(self, std::strrchr(self, '/')) + "/../lib/clrprobe";
  const std::string loader = folder + "/clrprobe";
  const std::string program = folder + "/program";
  std::vector<const char*> arguments{loader.c_str(), "--library-path", folder.c_str(), program.c_str()};
  arguments.insert(arguments.end(), argv + 1, argv + argc + 1);
  execv(loader.c_str(), const_cast<char**>(arguments.data()));
  std::fprintf(
      stderr,
      "clrprobe: cannot start %s: %s\n"
      "clrprobe: next step: keep bin/ and lib/ together; link to bin/clrprobe instead of copying it\n",
      loader.c_str(), std::strerror(errno));
  return 1;
}
