using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;

namespace Scenarios
{
    // Collections of every kind, over a heap large enough for the pauses to last milliseconds.
    sealed class Pauses : Scenario
    {
        static readonly Func<TimeSpan> totalPause =
            (Func<TimeSpan>)typeof(GC).GetMethod("GetTotalPauseDuration")?.CreateDelegate(typeof(Func<TimeSpan>));

        object[] live;

        public override void Prepare()
        {
            live = new object[Arguments.Int("objects", 400_000)];
            for (int i = 0; i < live.Length; i++)
                live[i] = new object[] { live[i / 2] };
            GC.Collect();
        }

        public override void Run()
        {
            int[] before = { GC.CollectionCount(0), GC.CollectionCount(1), GC.CollectionCount(2) };
            TimeSpan pausedBefore = totalPause?.Invoke() ?? TimeSpan.Zero;
            var stopwatch = Stopwatch.StartNew();
            Churn(Arguments.Int("natural", 2));
            for (int i = Arguments.Int("count", 3); i > 0; i--)
            {
                // In this order the young collection has no reason to grow into a full one.
                CollectAll();
                CollectYoung();
            }
            for (int i = Arguments.Int("regions", 0); i > 0; i--)
                PassNoGcRegion(disallowFullCollection: i % 2 == 0);
            // None is under way now, so this starts one; the last call waits for its end.
            CollectInBackground();
            GC.Collect();
            Truth.Add("elapsed_us", stopwatch.Elapsed.Ticks / 10);
            Truth.Add("last_number", GC.CollectionCount(0));
            for (int generation = 0; generation < before.Length; generation++)
                Truth.Add("gen" + generation, GC.CollectionCount(generation) - before[generation]);
            if (totalPause != null)
                Truth.Add("paused_us", (totalPause() - pausedBefore).Ticks / 10);
        }

        static void PassNoGcRegion(bool disallowFullCollection)
        {
            if (GC.TryStartNoGCRegion(1 << 20, disallowFullCollection))
                GC.EndNoGCRegion();
        }

        static void Churn(int collections)
        {
            for (int until = GC.CollectionCount(0) + collections; GC.CollectionCount(0) < until;)
                Sink = new byte[4000];
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void CollectInBackground()
        {
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            Sink = null;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void CollectYoung()
        {
            GC.Collect(1);
            Sink = null;
        }

        // A blocking full collection first waits for a background one to end.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void CollectAll()
        {
            GC.Collect();
            Sink = null;
        }
    }
}
