using System;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Scenarios
{
    // The benchmark's target. For `milliseconds`, each of `threads` allocates 64-byte objects under `depth` frames,
    // at full speed or at `megabytes_per_second`; with `mixed`, four methods take turns.
    // Between slices it times a loop that does not allocate, which
    // shows how fast the machine is at that moment.
    sealed class TimedWork : Scenario
    {
        const int SliceBytes = 1 << 20, ContextsPerLap = 16;

        static readonly long[] Memory = new long[4 << 20];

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
            long slices = 0, laps = 0, allocating = 0;
            int position = 0;
            long start = Stopwatch.GetTimestamp(), now = start;
            var keeper = new object[32];
            bool isMixed = Arguments.Int("mixed", 0) != 0;
            while (now < end)
            {
                if (isMixed)
                    AllocateMixed();
                else
                    Allocate(keeper);
                slices++;
                allocating += Stopwatch.GetTimestamp() - now;
                do
                {
                    position = Lap(position, keeper);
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
            return position;
        }

        // Each thread has its own keeper, so that threads do not fight over one cache line.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Allocate(object[] keeper)
        {
            for (int i = 0; i < SliceBytes / 64; i++)
                keeper[16] = new Order();
        }

        // Methods 3 and 10 make 48 bytes, 4 makes 64 and 12 an array; they take turns after 2 KB or so.
        static void AllocateMixed()
        {
            for (int turn = 0; turn < SliceBytes / 8192; turn++)
            {
                Makers.All[3](48, 48);
                Makers.All[4](40 + turn % 2 * 4, 64);
                Makers.All[10](16, 48);
                Makers.All[12](1, 2560 - turn % 2 * 256);
            }
        }

        // What allocation does, without the runtime: clear 8 KB, then call a method that fills in each 64 bytes.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Lap(int position, object[] keeper)
        {
            const int Words = 1024;
            for (int context = 0; context < ContextsPerLap; context++, position = (position + Words) % Memory.Length)
            {
                Array.Clear(Memory, position, Words);
                for (int i = 0; i < Words; i += 8)
                    keeper[16] = Fill(position + i, keeper);
            }
            return position;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static object Fill(int word, object keeper)
        {
            Memory[word] = word;
            return keeper;
        }

        static long Nanoseconds(long ticks) => (long)(ticks * 1e9 / Stopwatch.Frequency);
    }
}
