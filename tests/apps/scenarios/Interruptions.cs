using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Scenarios
{
    // The benchmark's target for samplers. It only reads the clock, under `depth` frames and for `milliseconds`,
    // so a jump of the clock is time that was taken from it.
    sealed class Interruptions : Scenario
    {
        public override void Run() => Descend(Arguments.Int("depth", 2) - 2);

        [MethodImpl(MethodImplOptions.NoInlining)]
        int Descend(int frames) => 1 + (frames > 0 ? Descend(frames - 1) : Watch());

        [MethodImpl(MethodImplOptions.NoInlining)]
        int Watch()
        {
            long microsecond = Stopwatch.Frequency / 1_000_000, taken = 0;
            long start = Stopwatch.GetTimestamp(), end = start + Arguments.Long("milliseconds", 1000) * 1000 * microsecond;
            for (long now = start, before; now < end; taken += now - before > microsecond ? now - before : 0)
            {
                before = now;
                now = Stopwatch.GetTimestamp();
            }
            Truth.Set("taken_us", taken / microsecond);
            Truth.Set("elapsed_us", (end - start) / microsecond);
            return 0;
        }
    }
}
