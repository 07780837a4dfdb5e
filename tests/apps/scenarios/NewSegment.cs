using System;
using System.Collections.Generic;

namespace Scenarios
{
    // Keeps arrays until a collection moves the young generations to a new segment.
    sealed unsafe class NewSegment : Scenario
    {
        const int Size = 1000, ArraysPerCollection = 20_000;
        const long NearlyASegment = 255 << 20;
        static readonly List<byte[]> kept = new List<byte[]>(1_000_000);

        static long NextFreeAddress()
        {
            fixed (byte* address = new byte[1])
                return (long)address;
        }

        public override void Run()
        {
            long first = NextFreeAddress();
            do
            {
                for (int i = 0; i < ArraysPerCollection; i++)
                    kept.Add(new byte[Size - 24]);
                GC.Collect(0);
            } while (Math.Abs(NextFreeAddress() - first) < NearlyASegment);
            Truth.Set("bytes", (long)kept.Count * Size);
        }
    }
}
