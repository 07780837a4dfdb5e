using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Scenarios
{
    // Each kind of root holds blobs of its own size, so that the bytes under it are known.
    sealed class Profile { public byte[] Blob = new byte[976]; }
    sealed class Link { public Link Next; public byte[] Load = new byte[176]; }
    sealed class Subscriber
    {
        readonly byte[] state = new byte[476];
        public void OnChanged() { }
    }
    struct Slot { public long Key; public Profile Value; public int Age; }
    sealed class Finalized
    {
        public static readonly ManualResetEventSlim Entered = new ManualResetEventSlim();
        public byte[] Load = new byte[9976];

        ~Finalized()
        {
            Entered.Set();
            Thread.Sleep(Timeout.Infinite);
        }
    }

    static class Planted
    {
        public static readonly Dictionary<int, Profile> Items = new Dictionary<int, Profile>();
        public static Link Chain { get; set; }
        public static event Action Changed;
        public static Slot[] Slots;
        public static List<byte[]> First, Second;
        public static readonly ConditionalWeakTable<object, byte[]> Table = new ConditionalWeakTable<object, byte[]>();
        public static object Key = new Link();
        public static Profile[] Churned;
        [ThreadStatic] public static byte[] Scratch;
    }

    static class PerType<T> { public static byte[] Buffer; }

    // `scale` thousands of most things. Each "go" makes `garbage` megabytes and replaces elements of Churned;
    // `grow` adds that many profiles, and `latecomer` a thread with a local and a thread static.
    sealed class PlantedHeap : Scenario
    {
        readonly Random random = new Random(1);

        public override void Prepare()
        {
            int count = 1000 * Arguments.Int("scale", 10);
            AddProfiles(count);
            for (int i = 0; i < count; i++)
                Planted.Chain = new Link { Next = Planted.Chain };
            for (int i = 0; i < 1200; i++)
                Planted.Changed += new Subscriber().OnChanged;
            Planted.Slots = Enumerable.Range(0, 500).Select(_ => new Slot { Value = new Profile() }).ToArray();
            Planted.Churned = Enumerable.Range(0, count).Select(_ => new Profile()).ToArray();
            Planted.First = Enumerable.Range(0, 100).Select(_ => new byte[6976]).ToList();
            Planted.Second = Planted.First.ToList();
            Planted.Table.Add(Planted.Key, new byte[599_976]);
            Planted.Scratch = new byte[299_976];
            PerType<string>.Buffer = new byte[399_976];
            GCHandle.Alloc(new short[249_988]);
            GCHandle.Alloc(new long[24_997], GCHandleType.Pinned);
            HoldOnAStack("holder", () => { });
            if (Arguments.Int("finalizers", 0) > 0)
                QueueFinalizers();
            GC.Collect();
            if (Arguments.Int("finalizers", 0) > 0)
                Finalized.Entered.Wait();
        }

        static void AddProfiles(int count)
        {
            while (count-- > 0)
                Planted.Items.Add(Planted.Items.Count, new Profile());
        }

        static void HoldOnAStack(string name, Action prepare)
        {
            var holding = new ManualResetEventSlim();
            new Thread(() =>
            {
                prepare();
                var local = new double[99_997];
                holding.Set();
                Thread.Sleep(Timeout.Infinite);
                GC.KeepAlive(local);
            }) { IsBackground = true, Name = name }.Start();
            holding.Wait();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void QueueFinalizers()
        {
            for (int i = 0; i < 101; i++)
                new Finalized();
        }

        public override void Run()
        {
            AddProfiles(Arguments.Int("grow", 0));
            if (Arguments.Int("latecomer", 0) > 0)
                HoldOnAStack("latecomer", () => Planted.Scratch = new byte[99_976]);
            for (int i = 1000 * Arguments.Int("garbage", 0); i > 0; i--)
            {
                Sink = new char[488];
                if (i % 200 == 0)
                    Planted.Churned[random.Next(Planted.Churned.Length)] = new Profile();
            }
        }
    }

    // A pool thread is blocked with an array of doubles. Others have been given arrays of floats, and are done.
    sealed class PoolThreads : Scenario
    {
        public override void Prepare()
        {
            const int Threads = 5;
            ThreadPool.SetMinThreads(Threads, 1);
            var all = new Barrier(Threads);
            var done = new CountdownEvent(Threads);
            ThreadPool.QueueUserWorkItem(_ =>
            {
                var local = new double[99_997];
                all.SignalAndWait();
                done.Signal();
                Thread.Sleep(Timeout.Infinite);
                GC.KeepAlive(local);
            });
            for (int i = 1; i < Threads; i++)
            {
                ThreadPool.QueueUserWorkItem(_ =>
                {
                    all.SignalAndWait();
                    done.Signal();
                    PassDown(new float[100_000], 100);
                });
            }
            done.Wait();
        }

        static void PassDown(float[] array, int depth)
        {
            object first = array, second = first, third = second;
            if (depth > 0)
                PassDown(array, depth - 1);
            GC.KeepAlive(third);
        }

        public override void Run() { }
    }

    // `count` objects in lists of 1,000, about 100 bytes each.
    sealed class ManyObjects : Scenario
    {
        sealed class Record { public Record Next; public Words8 Content; public long More; }

        static readonly List<Record> heads = new List<Record>();

        public override void Prepare()
        {
            for (int i = 0; i < Arguments.Int("count", 1_000_000); i++)
            {
                if (i % 1000 == 0)
                    heads.Add(null);
                heads[heads.Count - 1] = new Record { Next = heads[heads.Count - 1] };
            }
            GC.Collect();
        }

        public override void Run() { }
    }
}
