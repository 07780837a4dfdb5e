#include "symbols/symbolizer.h"

#include <fmt/core.h>

#include "arch/code_shapes.h"
#include "arch/unwinding.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"
#include "runtime/naming/fields.h"
#include "runtime/naming/il_offsets.h"
#include "runtime/naming/managed_state.h"
#include "runtime/naming/type_system.h"
#include "runtime/runtime.h"
#include "symbols/assembly_census.h"
#include "symbols/managed_names.h"
#include "symbols/metered_memory.h"
#include "symbols/native_code.h"
#include "symbols/perf_map_finder.h"
#include "symbols/perf_map_names.h"
#include "symbols/source_lines.h"

namespace clrprobe {
namespace {

Frame stub_frame(StubKind kind) {
  constexpr std::array names = {
      "[stub]",           "[jump stub]", "[precode stub]", "[virtual dispatch stub]", "[call counting stub]",
      "[ReadyToRun stub]"};
  return {.name = names.at(static_cast<size_t>(kind)), .kind = FrameKind::Stub};
}

}  // namespace

struct Symbolizer::Sources {
  const Process& process;
  const Runtime* runtime;
  NativeCode native;
  PerfMapFinder perf_maps;
  MeteredMemory memory{process};
  std::unique_ptr<ManagedState> managed;
  std::optional<SourceLines> lines;
  bool are_lines_asked_for = false;
  AssemblyCensus census{process};
  std::vector<std::string> warnings;
  std::unordered_map<uint64_t, NamedMethod> permanent_names;  // By MethodDesc.

  void open_managed_state(const SymbolizerOptions& options) {
    std::string failure;
    managed = ManagedState::open(memory, RuntimeAnchors::of(*runtime), failure);
    const std::string version = runtime->version().text();
    if (!managed) {
      const std::string problem =
          fmt::format("cannot read names from the memory of .NET {}: {}", version, failure);
      if (!perf_maps.map()) {
        throw Error(problem,
                    "give the runtime's symbols with --debug-file, or start the program with "
                    "COMPlus_PerfMapEnabled=1 so that a perf map names its methods");
      }
      warnings.push_back(fmt::format("{}; methods are named from {}, types and precompiled code not at all",
                                     problem, perf_maps.path()));
      return;
    }
    if (runtime->version().major > newest_known_major) {
      warnings.push_back(
          fmt::format(".NET {} is newer than clrprobe knows: names follow its contract descriptor", version));
    }
    are_lines_asked_for = options.lines || !options.pdb_paths.empty();
    if (!are_lines_asked_for && !options.implies_lines) return;
    lines.emplace(process, managed->modules, options.pdb_paths);
    if (managed->runtime.layout.bounds == RuntimeLayout::Bounds::Unknown)
      warnings.push_back(fmt::format(
          "there are no source lines: .NET {} keeps them in a form that this clrprobe does not know",
          version));
  }

  // Each question about code begins here.
  std::optional<CodeBody> body_at(uint64_t address) {
    memory.begin_lookup();
    return managed ? managed->code.body_at(address) : std::nullopt;
  }

  std::optional<PerfMapEntry> perf_map_entry_at(uint64_t address) {
    PerfMap* map = perf_maps.map();
    return map ? map->find(address) : std::nullopt;
  }

  // Dispatch stubs, thunks and the copied write barriers lie in none of the runtime's code ranges.
  bool is_loose_stub(uint64_t address) {
    const Mapping* mapping = managed ? native.mapping_at(address) : nullptr;
    // Once the target is gone, no range is found for its methods either.
    return mapping && mapping->executable && mapping->path != "[vdso]" &&
           (mapping->inode == 0 || mapping->path.starts_with("/memfd:")) && !process.memory_is_gone();
  }

  // A JIT that the program hosts beside the runtime's puts its code in such memory too.
  bool is_of_another_jit(uint64_t address) {
    const auto entry = perf_map_entry_at(address);
    return entry && parse_perf_map_name(entry->name).frame.kind != FrameKind::Stub;
  }

  // Even a frame that memory cannot name keeps what is known of its body.
  ResolvedCode resolve(const CodeBody& body, uint64_t address) {
    ResolvedCode code{.generated = true,
                      .transient = body.collectible,
                      .funclet = body.funclet,
                      .start = body.start,
                      .size = body.size,
                      .method = body.method};
    const auto method = body.stub ? std::nullopt : method_of(body);
    if (body.stub) {
      code.frame = stub_frame(*body.stub);
      code.named = true;
      code.may_be_freed_code = body.collectible;
    } else if (method) {
      code.frame = method->frame;
      code.named = method->named;
      if (takes_line(*method)) add_line(code.frame, *method, body, address);
    }
    if (body.collectible)
      code.evidence = evidence_of(body, method ? method->name_sources : std::set<uint64_t>(), address);
    return code;
  }

  // The way from the code to its method, its size and prologue, which decide how it unwinds, and its name.
  Evidence evidence_of(const CodeBody& body, const std::set<uint64_t>& name_sources, uint64_t address) const {
    const RuntimeLayout& layout = managed->runtime.layout;
    std::vector<uint64_t> places = {body.start ? body.start : address};
    if (body.header)
      places.insert(places.end(), {body.start - 8, body.header + layout.header_method,
                                   body.header + layout.header_functions});
    places.insert(places.end(), name_sources.begin(), name_sources.end());
    // Long names differ at their ends.
    if (places.size() > max_evidence_words)
      places.erase(places.begin() + max_evidence_words / 2, places.end() - max_evidence_words / 2);
    Evidence evidence;
    for (const uint64_t place : places) evidence.push_back(word_at(process, place));
    return evidence;
  }

  // A sampling clock finds ever new addresses in the same methods.
  std::optional<NamedMethod> method_of(const CodeBody& body) {
    constexpr size_t max_permanent_names = 8192;
    if (body.collectible) return name_method(*managed, body.method);
    if (const auto known = permanent_names.find(body.method); known != permanent_names.end())
      return known->second;
    if (permanent_names.size() == max_permanent_names) permanent_names.clear();
    auto method = name_method(*managed, body.method);
    const bool may_move = method && method->metadata && method->metadata->tables().is_editable_form();
    if (method && method->named && !may_move) permanent_names[body.method] = *method;
    return method;
  }

  // The PDB tells of the IL in the image.
  bool is_rewritten(const NamedMethod& method, const CodeBody& body) const {
    if (body.precompiled) return false;
    const auto original = managed->modules.metadata_of(method.module);
    const auto edited = managed->modules.edited_metadata_of(method.module);
    return (original && edited && edited->method_rva(method.rid) != original->method_rva(method.rid)) ||
           managed->tiers.has_other_il(body);
  }

  // An edited method's metadata is a copy, which lies in no image.
  std::shared_ptr<const AssemblyMetadata> metadata_in_image(const NamedMethod& method) const {
    const auto original =
        method.metadata->tables().is_editable_form() ? managed->modules.metadata_of(method.module) : nullptr;
    return original ? original : method.metadata;
  }

  SourceLines::AssemblyPath path_of(const AssemblyMetadata& assembly) {
    return [this, &assembly] {
      const Mapping* mapping =
          native.mapping_at(assembly.tables().address(), assembly.assembly_name() + ".dll");
      return mapping ? mapping->path : "";
    };
  }

  // It also enters the method's assembly in the census.
  bool takes_line(const NamedMethod& method) {
    if (!lines || !method.named || !method.metadata) return false;
    const auto assembly = metadata_in_image(method);
    AssemblyCensus::Entry* entry = census.meet(method.frame.module, path_of(*assembly));
    if (!entry) return are_lines_asked_for;
    const SourceLines::Found& found = lines->pdb_of(*assembly, path_of(*assembly));
    entry->has_pdb |= found.pdb.has_value();
    entry->why_no_pdb = found.why_not;
    return are_lines_asked_for || found.pdb;
  }

  void add_line(Frame& frame, const NamedMethod& method, const CodeBody& body, uint64_t address) {
    if (const auto il_offset = il_offset_at(managed->runtime.layout, body, address))
      add_line_at(frame, method, *il_offset, is_rewritten(method, body));
  }

  void add_line_at(Frame& frame, const NamedMethod& method, uint32_t il_offset, bool has_other_il = false) {
    if (!lines) return;
    const auto assembly = metadata_in_image(method);
    const std::optional<PortablePdb>& pdb = lines->pdb_of(*assembly, path_of(*assembly)).pdb;
    if (const auto line = pdb && !has_other_il ? pdb->line_at(method.rid, il_offset) : std::nullopt) {
      frame.file = line->file;
      frame.line = line->line;
    } else if (are_lines_asked_for) {
      frame.il_offset = static_cast<int32_t>(il_offset & INT32_MAX);
    }
  }

  Frame unnamed_frame(uint64_t address, uint64_t start) {
    const Mapping* mapping = native.mapping_at(address);
    if (!mapping || !mapping->executable || mapping->inode == 0 || mapping->shared) {
      return {.name = "[unknown]", .kind = FrameKind::Marker};
    }
    const std::string module(base_name(mapping->path));
    const uint64_t offset =
        (mapping->contains(start) ? start : address) - mapping->start + mapping->file_offset;
    return {
        .name = fmt::format("{}+{:#x}", module, offset), .kind = kind_of_assembly(module), .module = module};
  }
};

Symbolizer::Symbolizer(const Process& process, const Runtime* runtime, SymbolizerOptions options)
    : sources_(new Sources{process, runtime, NativeCode(process, runtime, std::move(options.debug_files)),
                           PerfMapFinder(process, options.perf_map, options.reads_environment)}) {
  if (runtime) sources_->open_managed_state(options);
}

Symbolizer::~Symbolizer() = default;

ResolvedCode Symbolizer::code_at(CodeAddress at) {
  const uint64_t address = at.inside_instruction();
  const auto body = sources_->body_at(address);
  if (!body) {
    if (auto native = sources_->native.code_at(at)) return *std::move(native);
    if (sources_->is_loose_stub(address) && !sources_->is_of_another_jit(address)) {
      return {.frame = stub_frame(StubKind::Other),
              .named = true,
              .generated = true,
              .evidence = {word_at(sources_->process, address & ~uint64_t{7})},
              .may_be_freed_code = true};
    }
  }
  ResolvedCode code = body ? sources_->resolve(*body, address) : ResolvedCode{.generated = true};
  if (code.named) return code;

  // A line of a perf map can come late, or be overruled by a later one.
  code.transient = true;
  if (const auto entry = sources_->perf_map_entry_at(address);
      entry && (!body || body->start == entry->start)) {
    code.frame = parse_perf_map_name(entry->name).frame;
    code.named = true;
    code.start = entry->start;
    code.size = entry->size;
  } else if (code.frame.name.empty()) {
    code.frame = sources_->unnamed_frame(address, code.start);
  }
  return code;
}

bool Symbolizer::can_be_freed(CodeAddress at) {
  const uint64_t address = at.inside_instruction();
  if (const auto body = sources_->body_at(address)) return body->collectible;
  return sources_->native.can_be_unloaded(address) ||
         (sources_->is_loose_stub(address) && !sources_->is_of_another_jit(address));
}

std::optional<UnwindRule> Symbolizer::rule_at(CodeAddress at) {
  const Process& process = sources_->process;
  const uint64_t address = at.inside_instruction();
  const auto body = sources_->body_at(address);
  if (body && !body->stub) {
    if (!body->function) return std::nullopt;
    return managed_rule_at(process, {body->base, *body->function, body->start, body->size}, at.address,
                           at.is_return_address);
  }
  if (!body) {
    if (const auto rule = sources_->native.rule_at(at)) return rule;
  }
  if (body || sources_->is_loose_stub(address)) {
    return at.is_return_address ? std::nullopt : stub_rule_at(process, address);
  }
  const auto entry = sources_->managed ? std::nullopt : sources_->perf_map_entry_at(address);
  return entry ? rule_by_prologue(process, entry->start, at.address, at.is_return_address) : std::nullopt;
}

std::optional<ResolvedType> Symbolizer::type_of(uint64_t type_handle) {
  sources_->memory.begin_lookup();
  return sources_->managed ? name_type(*sources_->managed, type_handle) : std::nullopt;
}

std::optional<uint64_t> Symbolizer::core_static(std::string_view name_space, std::string_view type,
                                                std::string_view field) {
  sources_->memory.begin_listing();
  return sources_->managed ? find_core_static(*sources_->managed, name_space, type, field) : std::nullopt;
}

std::optional<std::string> Symbolizer::tier_of(uint64_t address) {
  if (const auto body = sources_->body_at(address)) {
    const auto tier = sources_->managed->tiers.tier_of(*body);
    return tier ? std::optional<std::string>(*tier) : std::nullopt;
  }
  const auto entry = sources_->perf_map_entry_at(address);
  const std::string tier = entry ? parse_perf_map_name(entry->name).tier : "";
  return tier.empty() ? std::nullopt : std::optional(tier);
}

std::optional<std::string> Symbolizer::call_target_name(uint64_t target) {
  constexpr int max_hops = 4;
  std::optional<std::string> name;
  for (int hop = 0; hop < max_hops && target != 0; ++hop) {
    const ResolvedCode code = code_at({target});
    if (code.frame.kind == FrameKind::Marker) break;
    name = code.frame.name;
    if (code.frame.kind != FrameKind::Stub || code.method != 0 || !sources_->managed) break;
    const StubTarget stub = decode_stub(sources_->process, target);
    const auto method = name_method(*sources_->managed, stub.method);
    if (method && method->named) return method->frame.name;
    target = stub.next;
  }
  return name;
}

std::vector<CompiledBody> Symbolizer::compiled_bodies() {
  constexpr uint64_t max_name_bytes = 64 << 20;
  constexpr uint64_t max_seconds = 30;
  const uint64_t deadline_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + max_seconds * ns_per_second;
  uint64_t name_bytes = 0;
  std::vector<CompiledBody> bodies;
  const auto add = [&](CompiledBody body) {
    name_bytes += body.frame.name.size() + body.frame.module.size();
    if (name_bytes > max_name_bytes || clock_ns(CLOCK_THREAD_CPUTIME_ID) > deadline_ns) {
      throw Error(fmt::format("listing the methods of process {} takes more than {} MB or {} s",
                              sources_->process.pid(), max_name_bytes >> 20, max_seconds),
                  "use a command that samples, such as cpu");
    }
    if (!body.frame.name.empty()) bodies.push_back(std::move(body));
  };
  if (ManagedState* managed = sources_->managed.get()) {
    for (const uint64_t start : body_starts()) {
      const CodeBody body = sources_->body_at(start).value_or(CodeBody());
      add({body.start, body.size, body.method,
           name_method(*managed, body.method).value_or(NamedMethod()).frame, body.collectible});
    }
  } else if (PerfMap* map = sources_->perf_maps.map()) {
    for (const PerfMapEntry& entry : map->entries()) {
      add({entry.start, entry.size, 0, parse_perf_map_name(entry.name).frame, true});
    }
  }
  return bodies;
}

std::vector<CompiledBody> Symbolizer::freeable_bodies() {
  constexpr size_t max_count = 4096;

  std::vector<CompiledBody> bodies;
  if (!sources_->managed) return bodies;
  sources_->memory.begin_listing();
  std::vector<CodeBody> found = sources_->managed->code.methods(max_count, [](const CodeRange& range) {
    return range.collectible && range.kind == CodeRange::Kind::JitHeap;
  });
  // Dynamic methods are the quickest to name, and the likeliest to run.
  std::stable_partition(found.begin(), found.end(), [this](const CodeBody& body) {
    return read_method(sources_->managed->runtime, body.method)
        .value_or(MethodShape())
        .dynamic_name.has_value();
  });
  const uint64_t deadline_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + 20 * ns_per_ms;
  for (const CodeBody& body : found) {
    if (clock_ns(CLOCK_THREAD_CPUTIME_ID) > deadline_ns) break;
    sources_->memory.begin_lookup();
    if (const auto method = name_method(*sources_->managed, body.method))
      bodies.push_back({body.start, 0, body.method, method->frame, true});
  }
  return bodies;
}

std::vector<uint64_t> Symbolizer::body_starts() {
  sources_->memory.begin_listing();
  return sources_->managed ? sources_->managed->code.starts() : std::vector<uint64_t>();
}

ManagedState* Symbolizer::structures() {
  sources_->memory.begin_lookup();
  return sources_->managed.get();
}

std::shared_ptr<void> Symbolizer::keep_pages() {
  return sources_->memory.keep_pages();
}

ManagedState* Symbolizer::structures_for_listing() {
  sources_->memory.begin_listing();
  return sources_->managed.get();
}

Frame Symbolizer::frame_at(const NamedMethod& method, std::optional<uint32_t> il_offset) {
  Frame frame = method.frame;
  // The PDB tells nothing of an edited method's IL.
  if (sources_->takes_line(method) && il_offset && sources_->metadata_in_image(method) == method.metadata)
    sources_->add_line_at(frame, method, *il_offset);
  return frame;
}

bool Symbolizer::has_lines() const {
  return sources_->lines.has_value();
}

bool Symbolizer::are_lines_implied() const {
  return has_lines() && !sources_->are_lines_asked_for;
}

Assemblies Symbolizer::assemblies() const {
  return sources_->census.assemblies();
}

std::vector<std::string> Symbolizer::missing_pdb_notes() const {
  return sources_->census.notes(sources_->are_lines_asked_for);
}

std::vector<std::string> Symbolizer::take_warnings() {
  std::vector<std::string> all = sources_->warnings;
  const auto append = [&all](const auto& more) { all.insert(all.end(), more.begin(), more.end()); };
  append(sources_->perf_maps.warnings());
  if (sources_->memory.take_refusal()) {
    all.emplace_back("some names are missing: the runtime's structures are too large or lead in circles");
  }
  if (sources_->native.take_refusal())
    all.emplace_back("some native libraries were not read: their tables are too large");
  return all;
}

}  // namespace clrprobe
