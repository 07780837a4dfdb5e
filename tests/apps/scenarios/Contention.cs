using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Scenarios
{
    // A second thread holds a lock while the main thread waits for it, `count` times at each place.
    // The truth is the time that the waiter itself measured.
    sealed class Contention : Scenario
    {
        readonly object monitor = new object();
        Action enterLock, exitLock;

        public override void Prepare()
        {
            Type type = typeof(object).Assembly.GetType("System.Threading.Lock");
            if (type == null || !type.IsPublic)
                return;
            object instance = Activator.CreateInstance(type);
            enterLock = (Action)type.GetMethod("Enter", Type.EmptyTypes).CreateDelegate(typeof(Action), instance);
            exitLock = (Action)type.GetMethod("Exit", Type.EmptyTypes).CreateDelegate(typeof(Action), instance);
        }

        public override void Run()
        {
            int hold = Arguments.Int("hold_ms", 30);
            Action enter = () => Monitor.Enter(monitor), exit = () => Monitor.Exit(monitor);
            for (int i = Arguments.Int("count", 2); i > 0; i--)
            {
                Contend("long_us", enter, exit, 3 * hold, WaitLong);
                Contend("short_us", enter, exit, hold, WaitShort);
                Contend("timeout_us", enter, exit, Timeout.Infinite, () => GiveUp(hold));
                if (enterLock != null)
                    Contend("lock_us", enterLock, exitLock, 2 * hold, WaitForLock);
                WaitForEvent(hold);
            }
        }

        // Timeout.Infinite holds the lock until the waiter has given up.
        void Contend(string key, Action enter, Action exit, int holdMs, Action wait)
        {
            var held = new ManualResetEvent(false);
            var finished = new ManualResetEvent(false);
            Thread waiter = Thread.CurrentThread;
            bool waiting = false;
            var holder = new Thread(() =>
            {
                enter();
                held.Set();
                while (!Volatile.Read(ref waiting) || (holdMs != Timeout.Infinite && (waiter.ThreadState & System.Threading.ThreadState.WaitSleepJoin) == 0))
                    Thread.Sleep(1);
                finished.WaitOne(holdMs);
                exit();
            });
            holder.Start();
            held.WaitOne();
            Volatile.Write(ref waiting, true);
            var clock = Stopwatch.StartNew();
            wait();
            Truth.Add(key, clock.Elapsed.Ticks / 10);
            finished.Set();
            holder.Join();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        void WaitLong()
        {
            lock (monitor) Sink = this;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        void WaitShort()
        {
            lock (monitor) Sink = this;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        void GiveUp(int afterMs)
        {
            if (Monitor.TryEnter(monitor, afterMs))
                throw new InvalidOperationException("the lock was meant to be held");
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        void WaitForLock()
        {
            enterLock();
            exitLock();
            Sink = this;
        }

        // Not a lock, so it must not be reported.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void WaitForEvent(int ms) => Sink = new ManualResetEvent(false).WaitOne(ms);
    }

    // "go hold=1" leaves a thread waiting for a lock until "go hold=0".
    sealed class StuckLock : Scenario
    {
        AnyLock gate;
        Thread waiter;

        public override void Prepare() => gate = new AnyLock(Arguments.Text("kind"));

        public override void Run()
        {
            if (Arguments.Int("hold", 1) == 0)
            {
                gate.Exit();
                waiter.Join();
                return;
            }
            gate.Enter();
            waiter = new Thread(Wait) { IsBackground = true };
            waiter.Start();
            AnyLock.AwaitSleep(waiter);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        void Wait()
        {
            gate.Enter();
            gate.Exit();
        }
    }
}
