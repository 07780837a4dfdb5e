#include "fuzz/fuzz.h"

#include <sys/mman.h>

#include <cstdlib>

#include "base/error.h"

namespace clrprobe {
namespace {

void (*chosen_parser)(Bytes) = nullptr;

}  // namespace

FuzzedParser::FuzzedParser(std::string_view name, void (*parse)(Bytes input)) {
  const char* wanted = std::getenv("PARSER");
  if (wanted != nullptr && name == wanted) chosen_parser = parse;
}

FileDescriptor file_holding(Bytes content) {
  FileDescriptor file(memfd_create("input", MFD_CLOEXEC));
  if (pwrite(file.get(), content.data(), content.size(), 0) < 0) std::abort();
  return file;
}

}  // namespace clrprobe

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer calls it by this name.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  if (clrprobe::chosen_parser == nullptr) {
    clrprobe::notify("set PARSER to the name of a file in tests/fuzz, without its ending");
    std::_Exit(2);
  }
  try {
    clrprobe::chosen_parser({data, size});
  } catch (const clrprobe::Error&) {
    // A refusal is a right answer. Any other exception is a fault.
  }
  return 0;
}
