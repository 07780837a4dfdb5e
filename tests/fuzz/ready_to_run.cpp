#include "metadata/ready_to_run.h"
#include "arch/unwinding.h"
#include "fuzz/fuzz.h"
#include "runtime/naming/il_offsets.h"

namespace clrprobe {

const FuzzedParser ready_to_run_parser("ready_to_run", [](Bytes input) {
  const BufferMemory memory({input.begin(), input.end()});
  const auto file = PeImage::open(memory, 0, PeImage::Form::Flat);
  const auto image = file ? ReadyToRunImage::open(*file) : std::nullopt;
  for (uint32_t index = 0; image && index < 32; ++index) {
    const RuntimeFunctions functions{image->runtime_functions, memory};
    const RuntimeFunction function = functions.at(index);
    functions.find(function.begin);
    image->hot_function_of(index);
    // In a flat file, code and unwind information lie at different distances from their RVAs.
    const uint64_t start = file->at(function.begin).address();
    const RuntimeFunction part{static_cast<uint32_t>(start), 0,
                               static_cast<uint32_t>(file->at(function.unwind_info).address())};
    const CodeBody body{.start = start,
                        .size = function.end - function.begin,
                        .precompiled = true,
                        .function = part,
                        .debug_info = image->debug_info_of(index)};
    managed_rule_at(memory, {0, part, start, body.size}, start + body.size - index % 8, false);
    for (const int major : {8, 10}) il_offset_at(RuntimeLayout::of_version(major), body, start + body.size);
  }
});

}  // namespace clrprobe
