#include "runtime/naming/contract_descriptor.h"

#include <nlohmann/json.hpp>

#include "base/text.h"

namespace clrprobe {
namespace {

struct DescriptorHeader {
  uint64_t magic;
  uint32_t flags;
  uint32_t json_size;
  uint64_t json;
  uint32_t pointer_count;
  uint32_t padding;
  uint64_t pointers;
};

std::optional<uint64_t> descriptor_number(const nlohmann::json& value) {
  if (value.is_number_unsigned()) return value.get<uint64_t>();
  if (!value.is_string()) return std::nullopt;
  const std::string_view text = value.get_ref<const std::string&>();
  return text.starts_with("0x") ? parse_unsigned(text.substr(2), 16) : parse_unsigned(text);
}

// A value may come as [value, type].
const nlohmann::json& without_type(const nlohmann::json& value) {
  return value.is_array() && value.size() == 2 ? value[0] : value;
}

}  // namespace

std::optional<ContractDescriptor> ContractDescriptor::read(const Memory& memory, uint64_t address) {
  constexpr uint64_t magic = 0x0043414443434e44;  // "DNCCDAC"
  constexpr uint32_t max_json_bytes = 256 << 10;
  const auto header = memory.read<DescriptorHeader>(address);
  if (!header || header->magic != magic || header->json_size > max_json_bytes) return std::nullopt;
  auto json = nlohmann::json::parse(memory.read_bytes(header->json, header->json_size), nullptr, false);
  if (!json.is_object() || !json["types"].is_object() || !json["globals"].is_object()) return std::nullopt;

  ContractDescriptor descriptor;
  for (const auto& type : json["types"].items()) {
    constexpr size_t max_type_name = 100;
    if (type.key().size() > max_type_name) continue;
    for (const auto& field : type.value().items()) {
      if (const auto offset = descriptor_number(without_type(field.value()))) {
        descriptor.values_[type.key() + '.' + field.key()] = *offset;
      }
    }
  }
  for (const auto& global : json["globals"].items()) {
    // [index] stands for that entry of the array of pointers.
    const nlohmann::json& value = without_type(global.value());
    const bool indirect = value.is_array() && value.size() == 1;
    auto number = descriptor_number(indirect ? value[0] : value);
    if (number && indirect) {
      number = *number < header->pointer_count ? memory.read<uint64_t>(header->pointers + 8 * *number)
                                               : std::nullopt;
    }
    if (number) descriptor.values_[global.key()] = *number;
  }
  for (const auto& contract : json["contracts"].items()) {
    constexpr size_t max_version_length = 16;
    const nlohmann::json& version = contract.value();
    descriptor.contracts_[contract.key()] = version.is_string()
                                                ? version.get<std::string>().substr(0, max_version_length)
                                                : std::to_string(descriptor_number(version).value_or(0));
  }
  return descriptor;
}

std::optional<uint32_t> ContractDescriptor::offset(std::string_view type, std::string_view field) const {
  const auto value = global(std::string(type).append(".").append(field));
  return value && *value <= UINT16_MAX ? std::optional<uint32_t>(*value) : std::nullopt;
}

std::optional<uint64_t> ContractDescriptor::global(std::string_view name) const {
  const auto found = values_.find(name);
  return found == values_.end() ? std::nullopt : std::optional(found->second);
}

std::string_view ContractDescriptor::contract(std::string_view name) const {
  const auto found = contracts_.find(name);
  return found == contracts_.end() ? std::string_view() : found->second;
}

}  // namespace clrprobe
