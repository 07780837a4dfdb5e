using System;

namespace Scenarios
{
    // 100 MB of long[] on the large object heap, as much of small int[], and with `pinned=1` of pinned short[].
    sealed class SpecialHeaps : Scenario
    {
        const int TotalBytes = 100 << 20, LargeBytes = 256 << 10, SmallBytes = 4096, TinyBytes = 512;

        public override void Run()
        {
            for (int i = 0; i < TotalBytes / LargeBytes; i++)
                Sink = new long[LargeBytes / sizeof(long)];
            for (int i = 0; i < TotalBytes / TinyBytes; i++)
                Sink = new int[TinyBytes / sizeof(int)];
            if (Arguments.Int("pinned", 0) == 0)
                return;
            Func<int, bool, short[]> allocate = NewerApi.AllocateArray<short>();
            for (int i = 0; i < TotalBytes / SmallBytes; i++)
                Sink = allocate(SmallBytes / sizeof(short), true);
        }
    }
}
