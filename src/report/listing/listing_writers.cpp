#include "report/listing/listing_writers.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.h"
#include "page_files.h"
#include "report/escape.h"
#include "report/heading.h"
#include "report/numbers.h"
#include "report/writers.h"

namespace clrprobe {
namespace {

// The recorder counts no stacks, so the usual line about them would only show zeros.
Heading listings_heading(const Profile& profile, std::span<const Listing> listings) {
  Heading heading = heading_of(profile);
  double listed = 0;
  for (const Listing& listing : listings) listed += static_cast<double>(listing.samples);
  for (Fact& fact : heading.facts) {
    if (fact.name != "Samples") continue;
    fact.text = fmt::format(
        "{} taken, {} lost; {} are in the code below", format_count(profile.info.quality.samples),
        format_count(profile.info.quality.lost_samples), format_share(listed, profile.total().count));
  }
  heading.facts.push_back(
      {"Reading", "the clock strikes between instructions, so a slow one's samples show on the next"});
  return heading;
}

std::string describe_listing(const Listing& listing, const Profile& profile) {
  return fmt::format("{} of all samples; {}{} bytes at {:#x}{}",
                     format_share(listing.samples, profile.total().count),
                     listing.tier.empty() ? "" : printable(listing.tier) + "; ", format_count(listing.size),
                     listing.start, listing.is_gone ? ", freed since" : "");
}

std::string label_text(uint32_t label) {
  return label == 0 ? "" : fmt::format("L{}", label);
}

// "↑" for a jump back, which closes a loop.
std::string_view jump_arrow(const ListedInstruction& instruction, uint32_t last_label) {
  return instruction.jumps_to <= last_label ? "↑" : "↓";
}

std::vector<bool> instructions_to_show(const Listing& listing, bool whole) {
  constexpr size_t max_shown_whole = 120;
  constexpr size_t context = 6;
  const size_t count = listing.instructions.size();
  std::vector<bool> shown(count, whole || count <= max_shown_whole);
  for (size_t i = 0; i < count; ++i) {
    if (listing.instructions[i].samples == 0) continue;
    for (size_t near = i - std::min(i, context); near < std::min(count, i + context + 1); ++near)
      shown[near] = true;
  }
  return shown;
}

void write_listing_text(const Listing& listing, bool whole, Sink& out) {
  const auto row = [&out](auto share, auto samples, auto offset, auto label, const std::string& text) {
    out.print("{:>7}  {:>7}  {:>6}  {:<5} {}\n", share, samples, offset, label, printable(text));
  };
  row("SHARE", "SAMPLES", "OFFSET", "", "INSTRUCTION");
  const std::vector<bool> shown = instructions_to_show(listing, whole);
  const ListedInstruction* unshown_place = nullptr;
  uint32_t last_label = 0;
  for (size_t i = 0, skipped = 0; i < shown.size(); ++i) {
    const ListedInstruction& instruction = listing.instructions[i];
    last_label = std::max(last_label, instruction.label);
    if (!instruction.place.empty()) unshown_place = &instruction;
    if (!shown[i]) {
      ++skipped;
      if (i + 1 == shown.size() || shown[i + 1])
        row("", "", "", "",
            fmt::format("... {} without samples; --all shows them", std::exchange(skipped, 0)));
      continue;
    }
    if (const ListedInstruction* place = std::exchange(unshown_place, nullptr))
      row("", "", "", "",
          fmt::format("// {}{}{}", place->place, place->source.empty() ? "" : "  ", place->source));

    std::string text = instruction.text;
    if (instruction.jumps_to != 0)
      text += fmt::format(" {} {}", label_text(instruction.jumps_to), jump_arrow(instruction, last_label));
    if (!instruction.callee.empty()) text += "  ; " + instruction.callee;
    const bool has_samples = instruction.samples > 0;
    row(has_samples ? format_share(instruction.samples, listing.samples) : "",
        has_samples ? format_count(instruction.samples) : "", fmt::format("{:x}", instruction.offset),
        instruction.label != 0 ? label_text(instruction.label) + ':' : "", text);
  }
}

void write_listing_rows(const Listing& listing, size_t number, Sink& out) {
  const auto hottest = std::ranges::max_element(listing.instructions, {}, &ListedInstruction::samples);
  uint32_t last_label = 0;
  for (const ListedInstruction& instruction : listing.instructions) {
    last_label = std::max(last_label, instruction.label);
    if (!instruction.place.empty()) {
      out.print("<tr class=\"source\"><td colspan=\"4\"></td><td><b>{}</b> {}</td></tr>\n",
                markup_text(instruction.place), markup_text(instruction.source));
    }
    if (instruction.samples == 0) {
      out.write("<tr><td></td><td></td>");
    } else {
      out.print(R"(<tr class="sampled"{}><td class="share" style="--share:{}">{}</td><td>{}</td>)",
                &instruction == &*hottest ? fmt::format(" id=\"m{}-hottest\"", number) : "",
                format_share(instruction.samples, hottest->samples),
                format_share(instruction.samples, listing.samples), format_count(instruction.samples));
    }
    out.print("<td class=\"quiet\">{:x}</td>", instruction.offset);
    if (instruction.label == 0) {
      out.write("<td></td>");
    } else {
      out.print(R"(<td class="label" id="m{0}-L{1}">L{1}:</td>)", number, instruction.label);
    }
    out.print("<td>{}", markup_text(instruction.text));
    if (instruction.jumps_to != 0)
      out.print(" <a href=\"#m{0}-L{1}\">L{1} {2}</a>", number, instruction.jumps_to,
                jump_arrow(instruction, last_label));
    if (!instruction.callee.empty())
      out.print(" <span class=\"callee\">{}</span>", markup_text(instruction.callee));
    out.write("</td></tr>\n");
  }
}

void write_listing_index(const Profile& profile, std::span<const Listing> listings, Sink& out) {
  for (size_t i = 0; i < listings.size(); ++i) {
    out.print(
        "<tr><td class=\"share\" style=\"--share:{0}\">{0}</td><td><a href=\"#m{1}-hottest\">{2}</a> "
        "<span class=\"tier\">{3}</span></td></tr>\n",
        format_share(listings[i].samples, profile.total().count), i, markup_text(listings[i].frame.name),
        markup_text(listings[i].tier));
  }
}

std::string json_instruction(const ListedInstruction& instruction) {
  std::string json = fmt::format(R"({{"offset":{},"samples":{},"text":{})", instruction.offset,
                                 instruction.samples, json_string(instruction.text));
  for (const auto& [name, text] : {std::pair("label", label_text(instruction.label)),
                                   {"jumps_to", label_text(instruction.jumps_to)},
                                   {"callee", instruction.callee},
                                   {"place", instruction.place},
                                   {"source", instruction.source}}) {
    if (!text.empty()) json += fmt::format(",\"{}\":{}", name, json_string(text));
  }
  return json + '}';
}

}  // namespace

void write_listings_text(const Profile& profile, std::span<const Listing> listings, bool whole, Sink& out) {
  write_text_heading(listings_heading(profile, listings), out);
  for (const Listing& listing : listings) {
    out.print("\n{}\n  {}\n", printable(listing.frame.name), describe_listing(listing, profile));
    write_listing_text(listing, whole, out);
  }
}

void write_listings_html(const Profile& profile, std::span<const Listing> listings, Sink& out) {
  fill_page(listing_html, listings_heading(profile, listings), out, [&](std::string_view slot) {
    if (slot == "index") write_listing_index(profile, listings, out);
    for (size_t i = 0; slot == "listings" && i < listings.size(); ++i) {
      out.print(R"(<section><table><thead><tr><th colspan="5"><h2>{} <small>{}</small></h2></th></tr>)",
                markup_text(listings[i].frame.name), markup_text(describe_listing(listings[i], profile)));
      out.write(R"(<tr class="heads"><td>Share</td><td>Samples</td><td>Offset</td><td></td>)"
                "<td>Instruction</td></tr></thead>\n");
      write_listing_rows(listings[i], i, out);
      out.write("</table></section>\n");
    }
  });
}

void write_listings_json(const Profile& profile, std::span<const Listing> listings, Sink& out) {
  write_json_info(profile, out);
  out.write(",\n\"listings\":[");
  for (const Listing& listing : listings) {
    out.print(R"({}{{"name":{},"tier":{},"start":"{:#x}","size":{},"samples":{},"freed":{},"instructions":[)",
              &listing == listings.data() ? "\n" : ",\n", json_string(listing.frame.name),
              json_string(listing.tier), listing.start, listing.size, listing.samples, listing.is_gone);
    for (const ListedInstruction& instruction : listing.instructions)
      out.print("{}\n{}", instruction.offset == 0 ? "" : ",", json_instruction(instruction));
    out.write("]}");
  }
  out.write("]}\n");
}

}  // namespace clrprobe
