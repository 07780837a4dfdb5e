#include <fmt/format.h>

#include "report/escape.h"
#include "report/heading.h"
#include "report/numbers.h"
#include "report/writers.h"

namespace clrprobe {

// One "sampled" profile, in which each distinct stack is a sample with its value as the weight.
void write_speedscope(const Profile& profile, Sink& out) {
  const Summary summary(profile);
  const std::string title = json_string(heading_of(profile).title);
  out.print(R"({{"$schema":"https://www.speedscope.app/file-format-schema.json","exporter":"clrprobe",)"
            R"("name":{},"shared":{{"frames":[)",
            title);
  for (FrameId id = 0; id < profile.frame_count(); ++id) {
    out.print("{}\n{{\"name\":{}", id > 0 ? "," : "", json_string(summary.label(id)));
    if (const Frame& frame = profile.frame(id); frame.line != 0) {
      out.print(R"(,"file":{},"line":{})", json_string(frame.file), frame.line);
    }
    out.write("}");
  }

  const Unit unit = traits_of(profile.info.kind).unit;
  out.print("]}},\n\"profiles\":[{{\"type\":\"sampled\",\"name\":{},\"unit\":\"{}\",\"samples\":[", title,
            unit == Unit::Count ? "none" : name_of(unit));
  std::vector<std::string> weights;
  CarryingRounder round;
  double total = 0;
  for (const Row& stack : summary.rows(Grouping::Stack)) {
    out.write(weights.empty() ? "\n" : ",\n");
    out.write(json_numbers(profile.frames_from_root(stack.id)));
    weights.push_back(round.text(stack.amount.value, profile.info.decimals));
    total += std::stod(weights.back());
  }
  out.print("],\n\"weights\":[{}],\"startValue\":0,\"endValue\":{:.{}f}}}]}}\n", fmt::join(weights, ","),
            total, profile.info.decimals);
}

}  // namespace clrprobe
