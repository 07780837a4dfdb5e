#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace clrprobe {

// A made-up program. Each method allocates objects of one type; several may share that type.
struct SimulatedProgram {
  struct Step {
    uint32_t method = 0;
    uint32_t type = 0;
    uint64_t size = 0;
    uint64_t count = 0;
  };
  struct Work {
    std::vector<Step> steps;
    bool is_cycle = true;  // Otherwise steps come in random order, with counts around theirs.
  };
  // Threads that do the same. They go through the phases together, by equal parts of their bytes.
  struct Crew {
    std::vector<Work> phases;
    uint32_t threads = 1;
    uint64_t bytes = 0;
    uint64_t turn_bytes = 0;  // What a thread makes before another runs.
    bool ends_after_turn = false;
  };

  std::vector<Crew> crews;
  uint32_t method_count = 0;
  uint32_t heaps = 1;
  uint64_t collection_bytes = 32 << 20;
  double bytes_per_second = 4e9;
  uint64_t burst_bytes = 0;  // This much comes at full speed, and then the program rests.
};

SimulatedProgram generate_program(uint32_t seed, uint64_t bytes);
std::string describe(const SimulatedProgram& program);

}  // namespace clrprobe
