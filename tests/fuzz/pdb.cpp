#include "fuzz/fuzz.h"
#include "metadata/portable_pdb.h"

namespace clrprobe {

const FuzzedParser pdb_parser("pdb", [](Bytes input) {
  const auto pdb = PortablePdb::open(std::make_unique<BufferMemory>(std::vector(input.begin(), input.end())),
                                     input.size());
  for (uint32_t rid = 0; pdb && rid < 64; ++rid) pdb->line_at(rid, rid % 2 == 0 ? rid : UINT32_MAX);
});

}  // namespace clrprobe
