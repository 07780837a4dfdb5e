using System;
using System.Collections.Generic;
using System.Runtime;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Scenarios
{
    // Of `megabytes` of arrays of `size` bytes, `percent` are kept for good. Others live through a collection
    // or two. `collect` asks for that many collections of each kind meanwhile. `links` are kept too, and make
    // marking slow. At the end, `burst` megabytes are taken at once, during a background collection.
    sealed class Leaks : Scenario
    {
        const MethodImplOptions Kept = MethodImplOptions.NoInlining;
        static readonly List<byte[]> leaked = new List<byte[]>(200_000);
        static readonly byte[][] recent = new byte[500][];
        static object chain;
        readonly Random random = new Random(1);

        [MethodImpl(Kept)] static byte[] Leak(int size) => new byte[size - 24];
        [MethodImpl(Kept)] static byte[] Garbage(int size) => new byte[size - 24];
        [MethodImpl(Kept)] static byte[] Cached(int size) => new byte[size - 24];

        public override void Run()
        {
            int size = Arguments.Int("size", 1000), collect = Arguments.Int("collect", 0), percent = Arguments.Int("percent", 1);
            long count = Arguments.Long("megabytes", 1000) * 1_000_000 / size;
            for (long i = 1; i <= count; i++)
            {
                int draw = random.Next(100);
                if (draw < percent)
                {
                    leaked.Add(Leak(size));
                    Truth.Add("leaked_bytes", size);
                }
                else if (draw < percent + 9)
                    recent[random.Next(recent.Length)] = Cached(size);
                else
                    Sink = Garbage(size);
                if (collect > 0 && i % (count / collect / 4) == 0)
                    Collect((int)(i / (count / collect / 4) % 4));
            }
            Array.Clear(recent, 0, recent.Length);
            for (int i = Arguments.Int("links", 0); i > 0; i--)
                chain = new[] { chain };
            if (Arguments.Int("burst", 0) > 0)
                Burst(Arguments.Int("burst", 0));
            if (Arguments.Int("collect_last", 1) > 0)
                GC.Collect(size < 85_000 ? 0 : 2);
        }

        [MethodImpl(Kept)]
        static void Burst(int megabytes)
        {
            Collect(1);
            GC.KeepAlive(new byte[megabytes * 1_000_000]);
        }

        static void Collect(int kind)
        {
            if (kind == 3)
                GCSettings.LargeObjectHeapCompactionMode = GCLargeObjectHeapCompactionMode.CompactOnce;
            GC.Collect(kind == 0 ? 1 : 2, GCCollectionMode.Forced, blocking: kind != 1, compacting: kind == 3);
        }
    }

    // Each of `rounds` keeps a block from each allocator, and allocates and frees `churn` more.
    sealed unsafe class NativeLeaks : Scenario
    {
        const MethodImplOptions Kept = MethodImplOptions.NoInlining;
        const int Size = 20_000;

        [DllImport("libc")] static extern IntPtr malloc(long size);
        [DllImport("libc")] static extern IntPtr calloc(long count, long size);
        [DllImport("libc")] static extern IntPtr realloc(IntPtr block, long size);
        [DllImport("libc")] static extern IntPtr aligned_alloc(long alignment, long size);
        [DllImport("libc")] static extern int posix_memalign(out IntPtr block, long alignment, long size);
        [DllImport("libc")] static extern void free(IntPtr block);

        static IntPtr Touch(IntPtr block)
        {
            new Span<byte>((void*)block, Size).Fill(1);
            return block;
        }

        [MethodImpl(Kept)] static void ByMarshal() => Touch(Marshal.AllocHGlobal(Size));
        [MethodImpl(Kept)] static void ByCalloc() => Touch(calloc(4, Size / 4));
        [MethodImpl(Kept)] static void ByRealloc() => Touch(realloc(malloc(100), Size));
        [MethodImpl(Kept)] static void ByAlignedAlloc() => Touch(aligned_alloc(32, Size));
        [MethodImpl(Kept)] static void ByPosixMemalign() => Touch(posix_memalign(out IntPtr block, 64, Size) == 0 ? block : IntPtr.Zero);
        [MethodImpl(Kept)] static void Churn() => free(malloc(Size));

        public override void Run()
        {
            for (int round = Arguments.Int("rounds", 200); round > 0; round--)
            {
                ByMarshal();
                ByCalloc();
                ByRealloc();
                ByAlignedAlloc();
                ByPosixMemalign();
                for (int i = Arguments.Int("churn", 10); i > 0; i--)
                    Churn();
                Truth.Add("bytes_of_each", Size);
            }
        }
    }
}
