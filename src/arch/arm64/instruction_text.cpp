#include <capstone/capstone.h>
#include <fmt/format.h>

#include "arch/arm64/decoder.h"

namespace clrprobe {
namespace {

// The later instructions that the JIT and the runtime use, for a Capstone that lacks them.
std::string text_of_later_instruction(uint32_t word) {
  const auto field = [word](int lowest, int count) { return arm64::bits_of(word, lowest, count); };
  const auto name = [&](int lowest) {
    const char letter = field(30, 2) == 3 ? 'x' : 'w';
    return field(lowest, 5) == 31 ? fmt::format("{}zr", letter)
                                  : fmt::format("{}{}", letter, field(lowest, 5));
  };
  const std::string base = field(5, 5) == 31 ? "sp" : fmt::format("x{}", field(5, 5));
  const char* size = std::array{"b", "h", "", ""}.at(field(30, 2));
  const auto atomic = [&](const char* operation, int acquire_bit, int release_bit) {
    return fmt::format("{}{}{}{} {}, {}, [{}]", operation, field(acquire_bit, 1) ? "a" : "",
                       field(release_bit, 1) ? "l" : "", size, name(16), name(0), base);
  };
  if ((word & 0x3ffffc00) == 0x38bfc000) return fmt::format("ldapr{} {}, [{}]", size, name(0), base);
  if ((word & 0x3fa00c00) == 0x19000000)
    return fmt::format("{}{} {}, [{}, #{}]", field(22, 1) ? "ldapur" : "stlur", size, name(0), base,
                       arm64::signed_bits_of(word, 12, 9));
  if ((word & 0x3fa07c00) == 0x08a07c00) return atomic("cas", 22, 15);
  constexpr std::array operations{"ldadd",  "ldclr",  "ldeor",  "ldset", "ldsmax",
                                  "ldsmin", "ldumax", "ldumin", "swp"};
  if ((word & 0x3f200c00) == 0x38200000 && field(12, 4) < operations.size())
    return atomic(operations.at(field(12, 4)), 23, 22);
  if (word == 0xd503233f) return "paciasp";
  if (word == 0xd50323bf) return "autiasp";
  if ((word & 0xffffff3f) == 0xd503241f) return std::array{"bti", "bti c", "bti j", "bti jc"}.at(field(6, 2));
  return "";
}

}  // namespace

std::string instruction_text(Bytes code, uint64_t address) {
  static const csh capstone = [] {
    csh handle = 0;
    cs_open(CS_ARCH_ARM64, CS_MODE_ARM, &handle);
    return handle;
  }();
  const auto word = load<uint32_t>(code, 0);
  if (!word) return "";
  std::string text = text_of_later_instruction(*word);
  cs_insn* decoded = nullptr;
  if (text.empty() && cs_disasm(capstone, code.data(), sizeof *word, address, 1, &decoded) == 1) {
    text = fmt::format("{}{}{}", decoded->mnemonic, decoded->op_str[0] == '\0' ? "" : " ", decoded->op_str);
    cs_free(decoded, 1);
  }
  return text.empty() ? fmt::format(".inst {:#010x}", *word) : text;
}

}  // namespace clrprobe
