using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Scenarios
{
    // The benchmark's target. For `milliseconds`, each of `threads` allocates 64-byte objects under `depth` frames,
    // at full speed or at `megabytes_per_second`. Between slices it times a loop that does not allocate, which
    // shows how fast the machine is at that moment.
    sealed class TimedWork : Scenario
    {
        const int SliceBytes = 1 << 20, StepsPerLap = 5000;

        public override void Run()
        {
            long start = Stopwatch.GetTimestamp();
            long end = start + Arguments.Long("milliseconds", 1000) * Stopwatch.Frequency / 1000;
            long bytesPerSecond = Arguments.Long("megabytes_per_second", 0) * 1_000_000;
            long ticksPerSlice = bytesPerSecond == 0 ? 0 : SliceBytes * Stopwatch.Frequency / bytesPerSecond;
            int depth = Arguments.Int("depth", 2), count = Arguments.Int("threads", 1);
            Thread[] others = Enumerable.Range(1, count - 1)
                .Select(_ => new Thread(() => Descend(depth - 2, end, ticksPerSlice))).ToArray();
            foreach (Thread thread in others)
                thread.Start();
            Descend(depth - 2, end, ticksPerSlice);
            foreach (Thread thread in others)
                thread.Join();
            Truth.Set("elapsed_ns", Nanoseconds(Stopwatch.GetTimestamp() - start));
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        int Descend(int frames, long end, long ticksPerSlice) =>
            1 + (frames > 0 ? Descend(frames - 1, end, ticksPerSlice) : Work(end, ticksPerSlice));

        [MethodImpl(MethodImplOptions.NoInlining)]
        int Work(long end, long ticksPerSlice)
        {
            long slices = 0, laps = 0, allocating = 0, state = 1;
            long start = Stopwatch.GetTimestamp(), now = start;
            var keeper = new object[32];
            while (now < end)
            {
                Allocate(keeper);
                slices++;
                allocating += Stopwatch.GetTimestamp() - now;
                do
                {
                    state = Lap(state);
                    laps++;
                    now = Stopwatch.GetTimestamp();
                } while (now < start + slices * ticksPerSlice);
            }
            lock (Truth)
            {
                Truth.Add("bytes", slices * SliceBytes);
                Truth.Add("allocating_ns", Nanoseconds(allocating));
                Truth.Add("laps", laps);
                Truth.Add("laps_ns", Nanoseconds(now - start - allocating));
            }
            return (int)state;
        }

        // Each thread has its own keeper, so that threads do not fight over one cache line.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Allocate(object[] keeper)
        {
            for (int i = 0; i < SliceBytes / 64; i++)
                keeper[16] = new Order();
        }

        // Several independent chains, so that it slows down as allocation does when the core is shared.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static long Lap(long state)
        {
            long a = state, b = 2, c = 3, d = 4;
            for (int i = 0; i < StepsPerLap; i++)
            {
                a += i ^ (a >> 3);
                b ^= i + (b << 1);
                c += i | (c >> 5);
                d ^= i - (d << 2);
            }
            return a + b + c + d;
        }

        static long Nanoseconds(long ticks) => (long)(ticks * 1e9 / Stopwatch.Frequency);
    }
}
