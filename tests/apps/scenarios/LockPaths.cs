using System;
using System.Diagnostics;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Scenarios
{
    // A Monitor, or with `kind=lock` a System.Threading.Lock.
    sealed class AnyLock
    {
        public readonly Action Enter, Exit;

        public AnyLock(string kind)
        {
            Type type = kind == "lock" ? typeof(object).Assembly.GetType("System.Threading.Lock") : typeof(object);
            object instance = Activator.CreateInstance(type);
            Action Bind(string name) => (Action)type.GetMethod(name, Type.EmptyTypes).CreateDelegate(typeof(Action), instance);
            Enter = kind == "lock" ? Bind("Enter") : () => Monitor.Enter(instance);
            Exit = kind == "lock" ? Bind("Exit") : () => Monitor.Exit(instance);
        }

        // 0 on .NET Core 2.1, which keeps none.
        public static long Contentions() => (long?)typeof(Monitor).GetProperty("LockContentionCount")?.GetValue(null) ?? 0;

        public static void AwaitSleep(Thread thread)
        {
            while ((thread.ThreadState & System.Threading.ThreadState.WaitSleepJoin) == 0)
                Thread.Sleep(1);
        }
    }

    // `count` threads in turn wait for a lock in the way that `path` names, and then sleep as long without one.
    sealed class LockPaths : Scenario
    {
        const int HoldMs = 100;
        readonly object pulsed = new object();
        AnyLock gate;

        sealed class NotifiedContext : SynchronizationContext
        {
            public NotifiedContext() => SetWaitNotificationRequired();

            public override int Wait(IntPtr[] handles, bool all, int timeout) => WaitHelper(handles, all, timeout);
        }

        public override void Prepare() => gate = new AnyLock(Arguments.Text("kind"));

        public override void Run()
        {
            string path = Arguments.Text("path");
            long before = AnyLock.Contentions();
            for (int i = Arguments.Int("count", 3); i > 0; i--)
            {
                var waiter = new Thread(() => Waiter(path));
                if (path == "pulsed")
                    HoldAfterPulse(waiter);
                else
                    Hold(waiter, interrupts: path == "interrupted");
            }
            Truth.Set("contentions", AnyLock.Contentions() - before);
        }

        void Hold(Thread waiter, bool interrupts)
        {
            gate.Enter();
            waiter.Start();
            AnyLock.AwaitSleep(waiter);
            Thread.Sleep(HoldMs);
            if (interrupts)
            {
                waiter.Interrupt();
                waiter.Join();
            }
            gate.Exit();
            waiter.Join();
        }

        // The wait for the pulse is not one for a lock; the wait to get the lock back is.
        void HoldAfterPulse(Thread waiter)
        {
            waiter.Start();
            AnyLock.AwaitSleep(waiter);
            Thread.Sleep(HoldMs);
            lock (pulsed)
            {
                Sink = Stopwatch.StartNew();
                Monitor.Pulse(pulsed);
                Thread.Sleep(HoldMs);
            }
            waiter.Join();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        void Waiter(string path)
        {
            if (path == "context")
                SynchronizationContext.SetSynchronizationContext(new NotifiedContext());
            var clock = Stopwatch.StartNew();
            if (path == "pulsed")
            {
                lock (pulsed) Monitor.Wait(pulsed);
                clock = (Stopwatch)Sink;
            }
            else
            {
                try
                {
                    gate.Enter();
                    gate.Exit();
                }
                catch (ThreadInterruptedException) { }
            }
            Truth.Add("waited_us", clock.Elapsed.Ticks / 10);
            SleepDeeper(200);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int SleepDeeper(int depth)
        {
            if (depth > 0)
                return SleepDeeper(depth - 1) + 1;
            Thread.Sleep(HoldMs);
            return 0;
        }
    }

    // `waves` of `threads` short-lived threads each take one lock `rounds` times, and sleep while they hold it.
    // With `noise=1`, tens of thousands of other waits come first.
    sealed class LockCrowd : Scenario
    {
        AnyLock gate;
        long ticks;

        public override void Prepare() => gate = new AnyLock(Arguments.Text("kind"));

        public override void Run()
        {
            long before = AnyLock.Contentions();
            int rounds = Arguments.Int("rounds", 1);
            ticks = 0;
            if (Arguments.Int("noise", 0) == 1)
            {
                var noise = new PingPong();
                noise.Prepare();
                noise.Run();
            }
            for (int wave = Arguments.Int("waves", 1); wave > 0; wave--)
            {
                Thread[] threads = Enumerable.Range(0, Arguments.Int("threads", 8)).Select(_ => new Thread(() => Queue(rounds))).ToArray();
                gate.Enter();
                foreach (Thread thread in threads)
                    thread.Start();
                foreach (Thread thread in threads)
                    AnyLock.AwaitSleep(thread);
                Thread.Sleep(Arguments.Int("hold_ms", 0));
                gate.Exit();
                foreach (Thread thread in threads)
                    thread.Join();
            }
            Truth.Set("waited_us", ticks / 10);
            Truth.Set("contentions", AnyLock.Contentions() - before);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        void Queue(int rounds)
        {
            for (int round = 0; round < rounds; round++)
            {
                var clock = Stopwatch.StartNew();
                gate.Enter();
                Interlocked.Add(ref ticks, clock.Elapsed.Ticks);
                if (rounds > 1)
                    Thread.Sleep(1);
                gate.Exit();
            }
        }
    }
}
