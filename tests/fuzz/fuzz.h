#pragma once

#include <string_view>

#include "base/bytes.h"
#include "base/file_descriptor.h"

namespace clrprobe {

// Defining one of these makes a parser known to the fuzzer, which runs the one named by $PARSER.
struct FuzzedParser {
  FuzzedParser(std::string_view name, void (*parse)(Bytes input));
};

FileDescriptor file_holding(Bytes content);

}  // namespace clrprobe
