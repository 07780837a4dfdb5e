// A process that is not .NET: it emits a loop at run time and lists it in a perf map.
// It prints "ready", then runs the loop once for each line of input and prints "done".
#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <fstream>
#include <iostream>
#include <string>
#include <vector>

extern "C" void emitter_helper() {}

int main() {
  std::vector<uint8_t> code = {0x55, 0x48, 0x89, 0xe5,  // push rbp; mov rbp, rsp
                               0x57, 0x57,              // push rdi; push rdi
                               0x48, 0xb8};             // mov rax, emitter_helper
  const auto helper = reinterpret_cast<uint64_t>(&emitter_helper);
  for (int shift = 0; shift < 64; shift += 8) code.push_back(helper >> shift);
  code.insert(code.end(), {0xff, 0xd0,        // call rax
                           0x5f, 0x5f,        // pop rdi; pop rdi
                           0x48, 0xf7, 0xd0,  // again: not rax
                           0x31, 0xd2,        // xor edx, edx
                           0x48, 0xf7, 0xf7,  // div rdi
                           0x48, 0xff, 0xcf,  // dec rdi
                           0x75, 0xf3,        // jnz again
                           0x5d, 0xc3});      // pop rbp; ret
  void* page = mmap(nullptr, code.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (page == MAP_FAILED) return 1;
  std::memcpy(page, code.data(), code.size());
  if (mprotect(page, code.size(), PROT_READ | PROT_EXEC) != 0) return 1;

  const char* folder = std::getenv("TMPDIR");
  std::ofstream(std::string(folder ? folder : "/tmp") + "/perf-" + std::to_string(getpid()) + ".map")
      << std::hex << reinterpret_cast<uint64_t>(page) << ' ' << code.size() << " emitted_loop\n";
  std::cout << "ready pid=" << getpid() << std::endl;
  for (std::string line; std::getline(std::cin, line);) {
    reinterpret_cast<void (*)(uint64_t)>(page)(30'000'000);
    std::cout << "done " << std::endl;
  }
}
