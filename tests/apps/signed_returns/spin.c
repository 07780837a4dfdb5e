// Built with -mbranch-protection. Says whether its saved return address is signed, then spins three calls
// deep.
#include <stdio.h>

static volatile unsigned long turns;

static __attribute__((noinline)) void innermost(void) {
  turns++;
}

static __attribute__((noinline)) void middle(void) {
  void* const* saved_return = (void* const*)__builtin_frame_address(0) + 1;
  puts(*saved_return == __builtin_return_address(0) ? "ready plain" : "ready signed");
  fflush(stdout);
  while (turns + 1 != 0) innermost();
}

static __attribute__((noinline)) void outer(void) {
  middle();
  turns++;
}

int main(void) {
  outer();
  return turns == 0;
}
