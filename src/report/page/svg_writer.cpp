#include <algorithm>

#include <set>

#include "report/escape.h"
#include "report/heading.h"
#include "report/numbers.h"
#include "report/text/table.h"
#include "report/writers.h"

namespace clrprobe {
namespace {

// In pixels.
constexpr double svg_margin = 10;
constexpr double svg_graph_width = 1180;
constexpr double svg_row_height = 17;
constexpr double svg_narrowest_box = 0.2;
constexpr double svg_character_width = 6.65;

// In the order of FrameKind; page.css has the same for the light theme.
constexpr std::array svg_kind_colours{"#f7b267", "#a9c9ea", "#d3b5ee", "#cfd4b4", "#9fd8cb",
                                      "#c9ccd3", "#f1a7a7", "#a8dc92", "#e4e4e7", "#f5dd7a"};

constexpr const char* svg_package_colour = "#e3cfb4";

using Legend = std::set<std::pair<std::string, std::string>>;  // Names and their colours.

std::pair<std::string, std::string> legend_entry(const Frame& frame) {
  const std::string_view sort = sort_of(frame);
  const FrameKind kind = frame.is_own() ? FrameKind::Application : frame.kind;
  return {std::string(sort),
          sort == "package" ? svg_package_colour : svg_kind_colours.at(static_cast<size_t>(kind))};
}

struct Box {
  StackId stack;  // The empty stack is the box of the whole profile.
  size_t depth;
  double start;
  double value;
};

// Each stack's value with those of its callees.
template <typename Value = double, typename Of>
std::vector<Value> inclusive_values(const Profile& profile, Of value_of) {
  std::vector<Value> values(profile.stack_count());
  for (const auto& [key, amount] : profile.samples()) values[key.stack] += value_of(key, amount);
  for (StackId stack = values.size() - 1; stack != empty_stack; --stack)
    values[profile.caller(stack)] += values[stack];
  return values;
}

// The boxes wide enough to see, each after its caller, siblings by name.
std::vector<Box> lay_out_boxes(const Profile& profile) {
  const std::vector<double> values =
      inclusive_values(profile, [](const SampleKey&, const Amount& amount) { return amount.value; });
  const double least = values[empty_stack] * svg_narrowest_box / svg_graph_width;
  std::vector<StackId> visible;
  for (StackId stack = 1; stack < values.size(); ++stack) {
    if (values[stack] > least) visible.push_back(stack);
  }
  std::sort(visible.begin(), visible.end(), [&](StackId a, StackId b) {
    if (profile.caller(a) != profile.caller(b)) return profile.caller(a) < profile.caller(b);
    return std::tie(profile.frame(profile.leaf(a)).name, a) <
           std::tie(profile.frame(profile.leaf(b)).name, b);
  });
  std::vector<Box> boxes{{empty_stack, 0, 0, values[empty_stack]}};
  for (size_t i = 0; i < boxes.size(); ++i) {
    const Box caller = boxes[i];
    double start = caller.start;
    auto callee = std::partition_point(visible.begin(), visible.end(),
                                       [&](StackId stack) { return profile.caller(stack) < caller.stack; });
    for (; callee != visible.end() && profile.caller(*callee) == caller.stack; ++callee) {
      boxes.push_back({*callee, caller.depth + 1, start, values[*callee]});
      start += values[*callee];
    }
  }
  return boxes;
}

struct BoxLook {
  std::string colour;
  std::string figures;
  std::pair<std::string, std::string> legend;
};

template <typename LookOf>
void write_flame_graph(const Profile& profile, const Heading& heading, Sink& out, LookOf look_of) {
  const std::vector<Box> boxes = lay_out_boxes(profile);
  const double width = svg_graph_width + 2 * svg_margin;
  const double height = 50 + (heading.facts.size() + boxes.back().depth + 2) * svg_row_height;
  out.print(R"(<?xml version="1.0" encoding="UTF-8"?>
<svg xmlns="http://www.w3.org/2000/svg" width="{0}" height="{1}" viewBox="0 0 {0} {1}" )"
            R"(font-family="DejaVu Sans Mono,Menlo,Consolas,monospace" font-size="11" fill="#1b1f27">
<style>g:hover rect{{stroke:#1b1f27}} g text{{pointer-events:none}}</style>
<rect width="100%" height="100%" fill="#fff"/>
<text x="{2}" y="24" font-size="15" font-weight="bold">{3}</text>
)",
            width, height, svg_margin, markup_text(heading.title));
  double y = 26;
  for (const Fact& fact : heading.facts) {
    out.print("<text x=\"{}\" y=\"{}\">{}: {}</text>\n", svg_margin, y += svg_row_height, fact.name,
              markup_text(fact.text));
  }
  const double legend_y = y + svg_row_height;
  const double graph_top = legend_y + 12;
  Legend legend;
  const double scale = boxes[0].value > 0 ? svg_graph_width / boxes[0].value : 0;
  for (const Box& box : boxes) {
    const std::string label =
        box.stack == empty_stack ? "all" : frame_label(profile.frame(profile.leaf(box.stack)));
    const BoxLook look = look_of(box, boxes[0].value);
    if (look.legend.first != "marker") legend.insert(look.legend);
    const double x = svg_margin + box.start * scale;
    const double box_width = box.value * scale;
    y = graph_top + box.depth * svg_row_height;
    out.print(R"(<g><title>{} ({})</title><rect x="{:.2f}" y="{}" width="{:.2f}" height="{}" fill="{}"/>)",
              markup_text(label), look.figures, x, y, box_width > 2 ? box_width - 0.6 : box_width,
              svg_row_height - 1, look.colour);
    if (const double room = (box_width - 6) / svg_character_width; room >= 4) {
      out.print(R"(<text x="{:.2f}" y="{}">{}</text>)", x + 3, y + 12,
                markup_text(shortened_name(label, static_cast<size_t>(room))));
    }
    out.write("</g>\n");
  }
  double x = svg_margin;
  for (const auto& [name, colour] : legend) {
    out.print(
        R"(<rect x="{:.0f}" y="{}" width="10" height="10" fill="{}"/><text class="legend" x="{:.0f}" y="{}">{}</text>)"
        "\n",
        x, legend_y - 9, colour, x + 14, legend_y, name);
    x += 30 + name.size() * svg_character_width;
  }
  out.write("</svg>\n");
}

}  // namespace

void write_svg(const Profile& whole, Sink& out) {
  const Foreground foreground(whole);
  const Profile& profile = foreground.shown();
  write_flame_graph(profile, heading_of(foreground), out, [&](const Box& box, double total) {
    const auto entry = legend_entry(box.stack == empty_stack ? Frame{"all", FrameKind::Marker}
                                                             : profile.frame(profile.leaf(box.stack)));
    return BoxLook{
        entry.second,
        fmt::format("{}, {}",
                    format_value(box.value, traits_of(profile.info.kind).unit, profile.info.decimals),
                    format_share(box.value, total)),
        entry};
  });
}

void write_svg(const Comparison& comparison, Sink& out) {
  const auto amounts_of = [&](ThreadId thread) {
    return inclusive_values<Amount>(comparison.both(), [&](const SampleKey& key, const Amount& amount) {
      return key.thread == thread ? amount : Amount();
    });
  };
  const std::vector<Amount> before = amounts_of(Comparison::before_thread);
  const std::vector<Amount> after = amounts_of(Comparison::after_thread);
  Heading heading = heading_of(comparison);
  heading.facts.push_back({"Key", "a frame's width is before plus after"});
  write_flame_graph(comparison.both(), heading, out, [&](const Box& box, double) {
    const Change change =
        box.stack == empty_stack ? comparison.total() : Change::between(before[box.stack], after[box.stack]);
    // The same scale as the page's.
    const double strength =
        change.is_real() ? std::sqrt(std::abs(change.delta()) / std::max(change.before, change.after)) : 0;
    const auto pale = static_cast<int>(232 - 120 * strength);
    const auto full = static_cast<int>(232 + 23 * strength);
    const bool grew = change.delta() > 0;
    return BoxLook{fmt::format("#{:02x}{:02x}{:02x}", grew ? full : pale, grew ? pale : (pale + full) / 2,
                               grew ? pale : full),
                   fmt::format("{} before, {} after, {}{}", format_compared(comparison, change.before),
                               format_compared(comparison, change.after), format_growth(change),
                               change.margin > 0 ? ", ±" + format_compared(comparison, change.margin) : ""),
                   !change.is_real() ? std::pair("no change, or one that may be chance", "#e8e8e8")
                   : grew            ? std::pair("grew", "#ff7070")
                                     : std::pair("shrank", "#70b7ff")};
  });
}

}  // namespace clrprobe
