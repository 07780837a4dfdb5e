#pragma once

#include <map>
#include <string>

#include "simulator/tracer.h"

namespace clrprobe {

struct Simulation {
  Profile profile;
  std::map<std::string, double> true_bytes;  // By method, and by type.
  double true_total = 0;
  double duration_ns = 0;
  double lost_ns = 0;
  // What a tracer reports that takes every tick at its word.
  std::map<std::string, double> tick_bytes;
};

// Runs the program on a model of the GC's allocator (gc/gc.cpp): contexts, ticks, collections, thread exits.
Simulation simulate(const SimulatedProgram& program, const TracerSettings& settings, uint32_t seed);

struct Verdict {
  double worst_points = 0;  // Of any method's or type's share.
  double ticks_worst_points = 0;
  double total_percent = 0;
  int intervals = 0;  // Of methods, those that the report lacks among them.
  int intervals_that_hold = 0;
  std::map<std::string, Amount> rows;
};

Verdict judge(const Simulation& simulation);

}  // namespace clrprobe
