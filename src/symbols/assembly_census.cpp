#include "symbols/assembly_census.h"

#include <fmt/format.h>

#include <algorithm>

#include "symbols/managed_names.h"

namespace clrprobe {
namespace {

std::string first_few(const std::vector<std::string>& texts, std::string_view separator) {
  constexpr size_t most = 3;
  const std::span shown(texts.data(), std::min(texts.size(), most));
  return fmt::format("{}{}", fmt::join(shown, separator),
                     texts.size() > most ? fmt::format(" and {} more", texts.size() - most) : "");
}

}  // namespace

AssemblyCensus::Entry* AssemblyCensus::meet(const std::string& name,
                                            const std::function<std::string()>& path) {
  constexpr size_t max_assemblies = 2048;
  auto known = entries_.find(name);
  if (known == entries_.end()) {
    if (entries_.size() == max_assemblies) return nullptr;
    const Origin origin = deps_.origin_of(name, path());
    // A user may well call a project Microsoft.Something.
    const bool matters = origin == Origin::Project || kind_of_assembly(name) == FrameKind::Application;
    known = entries_.emplace(name, matters ? std::optional(Entry{origin}) : std::nullopt).first;
  }
  std::optional<Entry>& entry = known->second;
  return entry ? &*entry : nullptr;
}

Assemblies AssemblyCensus::assemblies() const {
  // Where no deps.json tells, a PDB does: packages seldom bring theirs. Without any, nothing tells.
  const bool do_pdbs_tell = std::ranges::any_of(entries_, [](const auto& each) {
    return each.second && each.second->origin != Origin::Library && each.second->has_pdb;
  });
  const std::string program = process_.program_name();
  Assemblies result;
  for (const auto& [name, entry] : entries_) {
    if (!entry) continue;
    const bool seems_own = entry->has_pdb || !do_pdbs_tell || name == program;
    result[name] = {entry->origin == Origin::Project ||
                        (entry->origin == Origin::Unlisted && seems_own && name != "FSharp.Core"),
                    entry->has_pdb};
  }
  return result;
}

std::vector<std::string> AssemblyCensus::notes(bool are_lines_asked_for) const {
  const Assemblies all = assemblies();
  std::vector<std::string> own, reasons, packages, notes;
  for (const auto& [name, entry] : entries_) {
    if (!entry || entry->has_pdb || entry->why_no_pdb.empty()) continue;
    (all.at(name).is_own ? own : packages).push_back(name);
    if (all.at(name).is_own) reasons.push_back(entry->why_no_pdb);
  }
  if (!own.empty()) {
    notes.push_back(fmt::format("{}, so {} {} {}; name the folder with --pdb-path", first_few(reasons, "; "),
                                first_few(own, ", "), own.size() == 1 ? "has" : "have",
                                are_lines_asked_for ? "IL offsets in place of lines" : "no lines"));
  }
  if (!packages.empty() && are_lines_asked_for)
    notes.push_back("packages without a PDB have IL offsets in place of lines: " + first_few(packages, ", "));
  return notes;
}

}  // namespace clrprobe
