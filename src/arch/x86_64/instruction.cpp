#include "arch/instruction.h"

#include <Zydis/Zydis.h>

namespace clrprobe {
namespace {

struct ZydisDecoded {
  ZydisDecodedInstruction instruction;
  std::array<ZydisDecodedOperand, ZYDIS_MAX_OPERAND_COUNT> operands;

  bool decode(Bytes code) {
    static const ZydisDecoder decoder = [] {
      ZydisDecoder result;
      ZydisDecoderInit(&result, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
      return result;
    }();
    return ZYAN_SUCCESS(
        ZydisDecoderDecodeFull(&decoder, code.data(), code.size(), &instruction, operands.data()));
  }
};

Register whole_register(ZydisRegister reg) {
  const ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);
  if (whole < ZYDIS_REGISTER_RAX || whole > ZYDIS_REGISTER_R15) return Register::None;
  return static_cast<Register>(whole - ZYDIS_REGISTER_RAX);
}

Operation operation_of(const ZydisDecodedInstruction& decoded) {
  switch (decoded.mnemonic) {
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
      return Operation::Move;
    case ZYDIS_MNEMONIC_LEA:
      return Operation::LoadAddress;
    case ZYDIS_MNEMONIC_ADD:
      return Operation::Add;
    case ZYDIS_MNEMONIC_SUB:
      return Operation::Subtract;
    case ZYDIS_MNEMONIC_AND:
      return Operation::And;
    case ZYDIS_MNEMONIC_OR:
      return Operation::Or;
    case ZYDIS_MNEMONIC_XOR:
      return Operation::ExclusiveOr;
    case ZYDIS_MNEMONIC_CMP:
      return Operation::Compare;
    case ZYDIS_MNEMONIC_TEST:
      return Operation::Test;
    case ZYDIS_MNEMONIC_PUSH:
      return Operation::Push;
    case ZYDIS_MNEMONIC_POP:
      return Operation::Pop;
    case ZYDIS_MNEMONIC_CALL:
      return Operation::Call;
    case ZYDIS_MNEMONIC_JMP:
      return Operation::Jump;
    case ZYDIS_MNEMONIC_RET:
      return Operation::Return;
    case ZYDIS_MNEMONIC_INT3:
    case ZYDIS_MNEMONIC_UD2:
      return Operation::Trap;
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_ENDBR64:
      return Operation::NoOperation;
    default:
      return decoded.meta.category == ZYDIS_CATEGORY_COND_BR ? Operation::Branch : Operation::Other;
  }
}

Condition condition_of(ZydisMnemonic mnemonic) {
  switch (mnemonic) {
    case ZYDIS_MNEMONIC_JZ:
      return Condition::Equal;
    case ZYDIS_MNEMONIC_JNZ:
      return Condition::NotEqual;
    case ZYDIS_MNEMONIC_JB:
    case ZYDIS_MNEMONIC_JL:
      return Condition::Below;
    case ZYDIS_MNEMONIC_JNB:
    case ZYDIS_MNEMONIC_JNL:
      return Condition::NotBelow;
    case ZYDIS_MNEMONIC_JNBE:
    case ZYDIS_MNEMONIC_JNLE:
      return Condition::Above;
    default:
      return Condition::Other;
  }
}

Operand operand_of(const ZydisDecodedOperand& decoded, uint64_t next_address) {
  Operand operand{.size = static_cast<uint8_t>(decoded.size / 8)};
  if (decoded.type == ZYDIS_OPERAND_TYPE_REGISTER) {
    operand.kind = Operand::Kind::Register;
    operand.base = whole_register(decoded.reg.value);
  } else if (decoded.type == ZYDIS_OPERAND_TYPE_MEMORY) {
    operand.kind = Operand::Kind::Memory;
    operand.base = whole_register(decoded.mem.base);
    operand.index = whole_register(decoded.mem.index);
    operand.thread_relative = decoded.mem.segment == ZYDIS_REGISTER_FS;
    operand.value = decoded.mem.disp.value + (decoded.mem.base == ZYDIS_REGISTER_RIP ? next_address : 0);
  } else if (decoded.type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
    operand.kind = Operand::Kind::Immediate;
    operand.value = decoded.imm.value.u + (decoded.imm.is_relative ? next_address : 0);
  }
  return operand;
}

}  // namespace

std::optional<Instruction> decode_instruction(Bytes code, uint64_t address) {
  ZydisDecoded decoded;
  if (!decoded.decode(code)) return std::nullopt;
  Instruction result{.address = address,
                     .length = decoded.instruction.length,
                     .operation = operation_of(decoded.instruction),
                     .condition = condition_of(decoded.instruction.mnemonic),
                     .is_landing_pad = decoded.instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64,
                     .mnemonic = ZydisMnemonicGetString(decoded.instruction.mnemonic)};
  for (size_t i = 0; i < decoded.instruction.operand_count; ++i) {
    const Operand operand = operand_of(decoded.operands[i], result.end());
    if (i < decoded.instruction.operand_count_visible && i < result.operands.size())
      result.operands[i] = operand;
    if (operand.kind == Operand::Kind::Register && operand.base != Register::None &&
        (decoded.operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)) {
      result.written_registers |= uint64_t{1} << static_cast<int>(operand.base);
    }
  }
  return result;
}

std::vector<Instruction> decode_steps(Bytes code, uint64_t address) {
  return decode_instructions(code, address);
}

std::string instruction_text(Bytes code, uint64_t address) {
  static const ZydisFormatter formatter = [] {
    ZydisFormatter result;
    ZydisFormatterInit(&result, ZYDIS_FORMATTER_STYLE_INTEL);
    ZydisFormatterSetProperty(&result, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
    for (const auto padding : {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_FORMATTER_PROP_DISP_PADDING,
                               ZYDIS_FORMATTER_PROP_IMM_PADDING}) {
      ZydisFormatterSetProperty(&result, padding, ZYDIS_PADDING_DISABLED);
    }
    return result;
  }();
  ZydisDecoded decoded;
  std::array<char, 256> text{};
  if (decoded.decode(code)) {
    ZydisFormatterFormatInstruction(&formatter, &decoded.instruction, decoded.operands.data(),
                                    decoded.instruction.operand_count_visible, text.data(), text.size(),
                                    address, nullptr);
  }
  return text.data();
}

}  // namespace clrprobe
