// Compiled with a different SPIN each time, into libraries that differ in nothing but that name.
#include <time.h>

void SPIN(int milliseconds) {
  const clock_t end = clock() + milliseconds * (CLOCKS_PER_SEC / 1000);
  while (clock() < end) {
    for (volatile int i = 0; i < 100000; i++) {
    }
  }
}
