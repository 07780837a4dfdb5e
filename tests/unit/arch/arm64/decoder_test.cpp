#include "arch/instruction.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <gtest/gtest.h>

#include "arch/probing.h"
#include "binary/value_flow.h"

namespace clrprobe {
namespace {

Bytes bytes_of_words(const std::vector<uint32_t>& words) {
  return {reinterpret_cast<const uint8_t*>(words.data()), 4 * words.size()};
}

std::unique_ptr<ElfFile> library_that_has(void* function) {
  Dl_info found{};
  dladdr(function, &found);
  return ElfFile::open(FileDescriptor(open(found.dli_fname, O_RDONLY | O_CLOEXEC)));
}

// Capstone 4 misreports what comparisons write, so the first operand of its text is the reference.
TEST(Decoder, AgreesWithCapstoneOnTheCLibrary) {
  const auto file = library_that_has(dlsym(RTLD_DEFAULT, "qsort"));
  const ElfSection text = file->section(".text").value_or(ElfSection());
  size_t compared = 0;
  for (size_t at = 0; at < text.bytes.size(); at += 4 * 5) {
    const Instruction decoded =
        decode_instruction(text.bytes.subspan(at), text.address + at).value_or(Instruction());
    const std::string words = instruction_text(text.bytes.subspan(at), decoded.address);
    const std::string name = words.substr(0, words.find(' '));
    const size_t first = name.size() + 1;
    if (const auto target = decoded.target()) {
      ASSERT_EQ(std::stoull(words.substr(words.rfind('#') + 1), nullptr, 16), *target) << words;
    } else if (name == "cmp" || name == "tst" || name == "cmn" || name == "ccmp") {
      ASSERT_EQ(decoded.written_registers, 0) << words;
    } else if (first + 1 < words.size() && (words[first] == 'x' || words[first] == 'w') &&
               std::isdigit(words[first + 1]) != 0 &&
               (name.starts_with("ldr") || name == "ldp" || name == "mov" || name == "add" || name == "sub" ||
                name == "and" || name == "csel" || name == "adrp" || name == "fmov")) {
      ASSERT_TRUE(decoded.writes(static_cast<Register>(std::stoi(words.substr(first + 1))))) << words;
      ++compared;
    }
    if (name == "and" && words.find('#') != std::string::npos && std::ranges::count(words, ',') == 2) {
      ASSERT_EQ(decoded.operands[1].value,
                static_cast<int64_t>(std::stoull(words.substr(words.rfind('#') + 1), nullptr, 0)))
          << words;
    }
  }
  EXPECT_GT(compared, 10'000);
}

TEST(Decoder, JoinsTheHalvesOfNumbersAndAddresses) {
  const std::vector<uint32_t> code = {0x52920029,   // mov w9, #0x9001
                                      0x72a00029,   // movk w9, #1, lsl #16
                                      0xeb09011f,   // cmp x8, x9
                                      0xb0000008,   // adrp x8, one page on
                                      0xf9400901,   // ldr x1, [x8, #16]
                                      0xd63f0020};  // blr x1
  const std::vector<Instruction> steps = decode_steps(bytes_of_words(code), 0x50000);
  ASSERT_EQ(steps.size(), 6);
  EXPECT_TRUE(steps[2].operands[1].is_immediate(102401));
  EXPECT_EQ(steps[4].operands[1].fixed_address(), 0x51010);
  EXPECT_EQ(steps[5].operands[0].fixed_address(), 0x51010);
}

TEST(Decoder, APairThatOverwritesItsBaseLoadsBothFromIt) {
  const auto file = library_that_has(dlsym(RTLD_DEFAULT, "qsort"));
  const CodeIndex index(*file);
  MachineState state(index);
  const std::vector<uint32_t> code = {0xa9410400};  // ldp x0, x1, [x0, #16]
  for (const Instruction& step : decode_steps(bytes_of_words(code), 0)) state.execute(step);
  const TracedValue base = TracedValue::on_entry(arch::argument(0));
  EXPECT_EQ(state[arch::argument(0)], base.plus(16).loaded());
  EXPECT_EQ(state[arch::argument(1)], base.plus(24).loaded());
}

TEST(InstructionText, KnowsTheAtomicsOfLaterProcessors) {
  for (const auto& [word, text] : {std::pair(0xf8bfc020, "ldapr x0, [x1]"),
                                   {0x88e0fc41, "casal w0, w1, [x2]"},
                                   {0xf8e00041, "ldaddal x0, x1, [x2]"},
                                   {0xd503233f, "paciasp"}})
    EXPECT_EQ(instruction_text(bytes_of_words({word}), 0), text);
}

TEST(Probing, RefusesWhatTheKernelWouldRefuseOrGetWrong) {
  // stp, ret, b.eq, adrp, paciasp, and mrs of the thread pointer.
  for (const uint32_t word : {0xa9bf7bfdU, 0xd65f03c0U, 0x54000040U, 0x90000008U, 0xd503233fU, 0xd53bd048U})
    EXPECT_TRUE(is_steppable(bytes_of_words({word}))) << std::hex << word;
  // ldxr, stlxr, a literal's load, svc, brk, retaa, blr x30, wfe, msr, and udf.
  for (const uint32_t word : {0xc85f7c20U, 0xc802fc20U, 0x58000040U, 0xd4000001U, 0xd4200000U, 0xd65f0bffU,
                              0xd63f03c0U, 0xd503205fU, 0xd51bd040U, 0U})
    EXPECT_FALSE(is_steppable(bytes_of_words({word}))) << std::hex << word;
}

TEST(Probing, RefusesBetweenAnExclusiveLoadAndItsStore) {
  constexpr uint32_t load = 0xc85ffc20, add = 0x91000400, store = 0xc802fc20;
  EXPECT_TRUE(is_inside_atomic_sequence(bytes_of_words({load, add})));
  EXPECT_FALSE(is_inside_atomic_sequence(bytes_of_words({load, add, store})));
}

TEST(CodeMapping, IsPlacedRightlyWithPagesOfEachSize) {
  const auto file = library_that_has(dlsym(RTLD_DEFAULT, "qsort"));
  const uint64_t text = file->section(".text").value_or(ElfSection()).address;
  const uint64_t offset = file->code_file_offset(text).value_or(0);
  for (const uint64_t page : {4096, 16384, 65536})
    EXPECT_EQ(file->code_address(offset / page * page, page), text - offset % page) << page;
}

}  // namespace
}  // namespace clrprobe
