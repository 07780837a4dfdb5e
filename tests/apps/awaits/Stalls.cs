using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Scenarios
{
    // A known number of threads and awaits wait for each of several things, for good.
    sealed class Stalls : Scenario
    {
        const MethodImplOptions Kept = MethodImplOptions.NoInlining;
        static readonly TaskCompletionSource<int> never = new TaskCompletionSource<int>();
        static readonly SemaphoreSlim empty = new SemaphoreSlim(0);
        static readonly object held = new object(), left = new object(), right = new object();
        static readonly Barrier bothHold = new Barrier(2);
        static readonly ManualResetEventSlim holding = new ManualResetEventSlim();

        [MethodImpl(Kept)] static void OnResult() => Sink = never.Task.Result; // waits: Task.Result
        [MethodImpl(Kept)] static void OnSemaphore() => Sink = empty.Wait(-1); // waits: SemaphoreSlim.Wait
        [MethodImpl(Kept)] static void OnLock() { lock (held) Sink = null; } // waits: lock

        [MethodImpl(Kept)]
        static void Hold()
        {
            lock (held)
            {
                holding.Set();
                Thread.Sleep(Timeout.Infinite); // waits: Thread.Sleep
            }
        }

        [MethodImpl(Kept)]
        static void OnSocket()
        {
            using var socket = new System.Net.Sockets.UdpClient(new System.Net.IPEndPoint(System.Net.IPAddress.Loopback, 0));
            Sink = socket.Client.Receive(new byte[1]); // waits: socket I/O
        }

        [MethodImpl(Kept)]
        static void Cross(object first, object second)
        {
            lock (first)
            {
                bothHold.SignalAndWait();
                lock (second) Sink = null; // deadlocks
            }
        }

        static async Task Outer(Func<Task> inner)
        {
            await inner();
            Sink = null;
        }

        static async Task ForSemaphore() => Sink = await empty.WaitAsync(-1); // awaits: SemaphoreSlim.WaitAsync
        static async Task ForTask() => Sink = await never.Task; // awaits: a task

        static async Task ForDelay()
        {
            await Task.Delay(int.MaxValue); // awaits: Task.Delay
            Sink = null;
        }

        static void Start(int count, Action action)
        {
            for (int i = 0; i < count; i++)
                new Thread(() => action()) { IsBackground = true }.Start();
        }

        public override void Prepare()
        {
            Start(1, Hold);
            holding.Wait();
            Start(2, OnResult);
            Start(3, OnSemaphore);
            Start(4, OnLock);
            Start(1, OnSocket);
            if (Arguments.Int("deadlock", 0) > 0)
            {
                Start(1, () => Cross(left, right));
                Start(1, () => Cross(right, left));
            }
            foreach (var (count, way) in new (int, Func<Task>)[] { (5, ForSemaphore), (6, ForDelay), (7, ForTask) })
                Sink = Enumerable.Range(0, count).Select(_ => Outer(way)).ToArray();
            if (Arguments.Int("queued", 0) > 0)
                Starve(Arguments.Int("queued", 0));
            Truth.Set("queued", ThreadPool.PendingWorkItemCount);
        }

        // Three workers, which all block. Some of the items wait in a worker's own queue.
        static void Starve(int items)
        {
            ThreadPool.SetMinThreads(1, 1);
            ThreadPool.SetMaxThreads(3, 3);
            ThreadPool.SetMinThreads(3, 1);
            var started = new Barrier(4);
            var blocking = new System.Collections.Concurrent.ConcurrentBag<Thread>();
            for (int i = 0; i < 3; i++)
            {
                ThreadPool.QueueUserWorkItem(_ =>
                {
                    started.SignalAndWait();
                    for (int local = 0; local < 10; local++)
                        Task.Run(() => { });
                    started.SignalAndWait();
                    blocking.Add(Thread.CurrentThread);
                    OnSemaphore();
                });
            }
            started.SignalAndWait();
            started.SignalAndWait();
            // A worker that blocks hands its own queue on, and meanwhile the runtime counts those items twice.
            SpinWait.SpinUntil(() => blocking.Count(each => each.ThreadState.HasFlag(ThreadState.WaitSleepJoin)) == 3);
            for (int i = 30; i < items; i++)
                ThreadPool.QueueUserWorkItem(_ => { });
        }

        public override void Run()
        {
            for (int i = 0; i < 10_000; i++)
                Sink = new byte[1000];
            Thread.Sleep(5);
        }
    }
}
