using System;
using System.IO;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Threading;

namespace Scenarios
{
    // A little of everything that the runtime has events for.
    sealed class RuntimeEvents : Scenario
    {
        sealed class Finalized
        {
            ~Finalized() => Sink = null;
        }

        // Not in Sink, which the finalizer clears.
        static volatile byte[] large;

        public override void Run()
        {
            var method = new DynamicMethod(Arguments.Text("method", "Answer"), typeof(int), Type.EmptyTypes);
            ILGenerator il = method.GetILGenerator();
            il.Emit(OpCodes.Ldc_I4, 42);
            il.Emit(OpCodes.Ret);
            Sink = ((Func<int>)method.CreateDelegate(typeof(Func<int>)))();

            Assembly loaded = Assembly.Load(Arguments.Text("assembly", "System.Web.HttpUtility"));
            Truth.Set("assembly_path", loaded.Location);

            // More at once than the pool can have started for the runtime's own work.
            const int Workers = 4;
            ThreadPool.SetMinThreads(2 * Workers, Workers);
            var together = new CountdownEvent(Workers);
            for (int i = 0; i < Workers; i++)
                ThreadPool.QueueUserWorkItem(state => { together.Signal(); together.Wait(); });
            together.Wait();
            var thread = new Thread(() => { lock (this) Sink = new Finalized(); });
            lock (this)
            {
                thread.Start();
                while ((thread.ThreadState & ThreadState.WaitSleepJoin) == 0)
                    Thread.Sleep(1);
            }
            thread.Join();
            try { throw new IOException(); } catch (IOException e) when (e != Sink) { } finally { Sink = null; }

            GCHandle.Alloc(this).Free();
            GC.AddMemoryPressure(12345);
            GC.RemoveMemoryPressure(12345);
            large = new byte[200_000];
            GC.Collect(2, GCCollectionMode.Forced, blocking: false);
            GC.Collect();
            GC.WaitForPendingFinalizers();
            Truth.Set("gc_count", GC.CollectionCount(0));
        }
    }

    // `count` calls of malloc from a known method.
    sealed class NativeMemory : Scenario
    {
        [DllImport("libc")] static extern IntPtr malloc(IntPtr size);
        [DllImport("libc")] static extern void free(IntPtr block);

        public override void Prepare() => Reserve();

        public override void Run()
        {
            for (int i = Arguments.Int("count", 100); i > 0; i--)
                Reserve();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Reserve()
        {
            free(malloc((IntPtr)100));
            Sink = null;
        }
    }

    // `count` events that fire with no setting, as fast as the runtime can.
    sealed class EventStorm : Scenario
    {
        public override void Run()
        {
            int count = Arguments.Int("count", 1000);
            for (int i = 0; i < count; i++)
                GC.RemoveMemoryPressure(1);
            Truth.Add("events", count);
        }
    }

    // Three methods raise that same event 60 times, 30 times and once.
    sealed class EventShares : Scenario
    {
        public override void Run() => Truth.Add("events", Often() + Seldom() + Once());

        [MethodImpl(MethodImplOptions.NoInlining)]
        static long Often() => Raise(60);

        [MethodImpl(MethodImplOptions.NoInlining)]
        static long Seldom() => Raise(30);

        [MethodImpl(MethodImplOptions.NoInlining)]
        static long Once() => Raise(1);

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Raise(int count)
        {
            for (int i = 0; i < count; i++)
                GC.RemoveMemoryPressure(1);
            return count;
        }
    }
}
