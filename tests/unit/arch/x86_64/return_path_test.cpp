#include "arch/unwinding.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>

#include "binary/code_index.h"

namespace clrprobe {
namespace {

class CodeOfFile : public Memory {
 public:
  explicit CodeOfFile(const ElfFile& file) : text_(file.section(".text").value_or(ElfSection())) {}

  size_t read_some(uint64_t address, std::span<uint8_t> into) const override {
    if (!text_.contains(address)) return 0;
    const Bytes rest = text_.bytes.subspan(address - text_.address);
    const size_t size = std::min(rest.size(), into.size());
    std::copy_n(rest.begin(), size, into.begin());
    return size;
  }

 private:
  ElfSection text_;
};

// The C library's own unwind information is the reference.
TEST(ReturnPath, AgreesWithTheCompilerOnTheCLibrary) {
  Dl_info library{};
  ASSERT_NE(dladdr(dlsym(RTLD_DEFAULT, "gnu_get_libc_version"), &library), 0);
  const auto file = ElfFile::open(FileDescriptor(open(library.dli_fname, O_RDONLY | O_CLOEXEC)));
  ASSERT_TRUE(file);
  const CodeIndex index(*file);
  const CodeOfFile code(*file);

  int places = 0;
  int found = 0;
  int wrong = 0;
  const std::vector<Function> functions = FunctionTable(*file).functions();
  for (size_t i = 0; i < functions.size(); i += 7) {
    const std::vector<Instruction> instructions = index.instructions(functions[i]);
    for (size_t at = i % 5; at < std::min<size_t>(instructions.size(), 100); at += 13) {
      const auto truth = index.rule_at(instructions[at].address);
      if (!truth || truth->kind != UnwindRule::Kind::FromStackPointer) continue;
      if (instructions[at].operation == Operation::NoOperation) continue;
      const bool is_after_call = at > 0 && instructions[at - 1].operation == Operation::Call;
      const auto rule = rule_by_return_path(code, instructions[at].address, is_after_call);
      ++places;
      found += rule.has_value();
      // Once rbp has been popped, the compiler still points at the copy, which is as good.
      wrong += rule &&
               (rule->kind != truth->kind || rule->cfa_offset != truth->cfa_offset ||
                (rule->saved_frame_pointer != 0 && rule->saved_frame_pointer != truth->saved_frame_pointer));
    }
  }
  EXPECT_GT(places, 500);
  EXPECT_GT(found, places * 0.9);
  EXPECT_LT(wrong, found * 0.01) << "of " << found << " in " << places;
}

}  // namespace
}  // namespace clrprobe
