using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Scenarios
{
    // Times its own waits. One thread is blocked from before the recording, and pool threads stand idle.
    sealed class Blocking : Scenario
    {
        readonly ManualResetEventSlim never = new ManualResetEventSlim(false, 0);

        public override void Prepare()
        {
            var stuck = new Thread(Stuck) { IsBackground = true };
            stuck.Start();
            Task.Delay(1).ContinueWith(_ => { }).Wait();
            Nap(1);
            Pause(1);
            while ((stuck.ThreadState & System.Threading.ThreadState.WaitSleepJoin) == 0)
                Thread.Yield();
        }

        public override void Run()
        {
            long napped = 0, paused = 0;
            var thread = new Thread(() =>
            {
                for (int i = 0; i < 10; i++)
                    napped += Nap(30);
            });
            thread.Start();
            using (var done = new ManualResetEventSlim())
            {
                ThreadPool.QueueUserWorkItem(_ =>
                {
                    paused = Pause(200);
                    done.Set();
                });
                done.Wait();
            }
            thread.Join();
            Truth.Set("napped_us", napped);
            Truth.Set("paused_us", paused);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        void Stuck() => Sink = never.Wait(Timeout.Infinite);

        [MethodImpl(MethodImplOptions.NoInlining)]
        internal static long Nap(int milliseconds)
        {
            var watch = Stopwatch.StartNew();
            Thread.Sleep(milliseconds);
            return watch.Elapsed.Ticks / 10;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        long Pause(int milliseconds)
        {
            var watch = Stopwatch.StartNew();
            never.Wait(milliseconds);
            return watch.Elapsed.Ticks / 10;
        }
    }

    // `threads` threads, a hundred at a time, each nap `naps` times for `ms` and exit.
    sealed class Naps : Scenario
    {
        public override void Run()
        {
            long napped = 0;
            int naps = Arguments.Int("naps", 1), ms = Arguments.Int("ms", 200);
            for (int left = Arguments.Int("threads", 100); left > 0; left -= 100)
            {
                var threads = new Thread[Math.Min(left, 100)];
                for (int i = 0; i < threads.Length; i++)
                {
                    threads[i] = new Thread(() =>
                    {
                        for (int nap = 0; nap < naps; nap++)
                            Interlocked.Add(ref napped, Blocking.Nap(ms));
                    });
                    threads[i].Start();
                }
                foreach (Thread thread in threads)
                    thread.Join();
            }
            Truth.Set("napped_us", napped);
        }
    }

    // Two threads that wake each other as fast as they can, with one long wait in the midst of it.
    sealed class PingPong : Scenario
    {
        readonly AutoResetEvent ping = new AutoResetEvent(false), pong = new AutoResetEvent(false);

        public override void Prepare()
        {
            Blocking.Nap(1);
            new Thread(Answer) { IsBackground = true }.Start();
        }

        public override void Run()
        {
            Rally();
            Truth.Set("napped_us", Blocking.Nap(500));
            Rally();
        }

        void Rally()
        {
            var watch = Stopwatch.StartNew();
            for (int i = 0; i < 10_000 || watch.ElapsedMilliseconds < 300; i++)
            {
                ping.Set();
                pong.WaitOne();
            }
        }

        void Answer()
        {
            while (ping.WaitOne())
                pong.Set();
        }
    }
}
