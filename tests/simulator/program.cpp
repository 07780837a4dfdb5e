#include <fmt/format.h>
#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "simulator/program.h"

namespace clrprobe {
namespace {

class Generator {
 public:
  explicit Generator(uint32_t seed) : random_(seed) {}

  SimulatedProgram program(uint64_t bytes) {
    program_.heaps = chance(0.5) ? 1 : 4;
    program_.collection_bytes = between(16e6, 256e6);
    program_.bytes_per_second = chance(0.3) ? 4e9 : static_cast<double>(between(1e6, 4e9));
    if (chance(0.3)) program_.burst_bytes = between(10e6, 500e6);
    const uint64_t crews = between(1, 4);
    for (uint64_t left = bytes; left > 0; left -= program_.crews.back().bytes)
      program_.crews.push_back(
          crew(program_.crews.size() + 1 == crews ? left : between(left / 20, left * 4 / 5)));
    return program_;
  }

 private:
  bool chance(double part) { return std::uniform_real_distribution(0.0, 1.0)(random_) < part; }

  // Each order of magnitude is as likely as any other.
  template <typename Number>
  uint64_t between(Number least, Number most) {
    return static_cast<uint64_t>(
        std::exp(std::uniform_real_distribution(std::log(least), std::log(most))(random_)));
  }

  SimulatedProgram::Work work() {
    SimulatedProgram::Work work{.is_cycle = chance(0.6)};
    const uint64_t round_bytes = between(1e3, 20e6);
    for (uint64_t steps = between(2, 7); steps > 0; --steps) {
      // Twelve methods make objects, two pairs of them the same; eight make arrays, half of them the same.
      constexpr std::array<uint64_t, 12> object_sizes = {24, 32, 40, 48, 64, 80, 104, 144, 192, 336, 48, 80};
      const auto method = static_cast<uint32_t>(random_() % program_.method_count);
      const uint64_t bytes = between(round_bytes / 10, round_bytes / 2);
      const bool is_array = method >= object_sizes.size();
      const uint64_t size = is_array ? between(uint64_t{32}, bytes) / 8 * 8 : object_sizes[method];
      work.steps.push_back({method, is_array ? std::max(method, 15U) : static_cast<uint32_t>(size), size,
                            std::max<uint64_t>(bytes / size, 1)});
    }
    return work;
  }

  SimulatedProgram::Crew crew(uint64_t bytes) {
    SimulatedProgram::Crew crew{.bytes = bytes};
    for (uint64_t phases = between(1, 4); phases > 0; --phases) crew.phases.push_back(work());
    const auto kind = random_() % 6;
    if (kind < 3) {  // Busy.
      crew.threads = between(1, 17);
      crew.turn_bytes = chance(0.3) ? between(4e3, 20e3) : between(1e6, 12e6);
    } else if (kind == 3) {  // Light.
      crew.threads = between(8, 501);
      crew.turn_bytes = between(1e3, 50e3);
    } else if (kind == 4) {  // Pooled.
      crew.threads = between(4, 65);
      crew.turn_bytes = between(5e3, 2e6);
    } else {  // Short-lived.
      crew.threads = between(1, 9);
      crew.turn_bytes = std::max(between(1e3, 5e6), bytes / 5000);
      crew.ends_after_turn = true;
    }
    return crew;
  }

  std::mt19937 random_;
  SimulatedProgram program_{.method_count = 20};
};

}  // namespace

SimulatedProgram generate_program(uint32_t seed, uint64_t bytes) {
  return Generator(seed).program(bytes);
}

std::string describe(const SimulatedProgram& program) {
  std::string text = fmt::format("{:.0f} MB/s, bursts of {} MB, {} heaps", program.bytes_per_second / 1e6,
                                 program.burst_bytes / 1'000'000, program.heaps);
  for (const SimulatedProgram::Crew& crew : program.crews) {
    text += fmt::format("\n  {} MB by {} threads in turns of {}{}:", crew.bytes / 1'000'000, crew.threads,
                        crew.turn_bytes, crew.ends_after_turn ? ", then they end" : "");
    for (const SimulatedProgram::Work& work : crew.phases) {
      text += work.is_cycle ? " | cycle" : " | random";
      for (const SimulatedProgram::Step& step : work.steps)
        text += fmt::format(" m{}={}x{}", step.method, step.count, step.size);
    }
  }
  return text;
}

}  // namespace clrprobe
