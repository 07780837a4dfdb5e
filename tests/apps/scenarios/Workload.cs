using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.Linq;
using System.Threading;

namespace Scenarios
{
    // Runs the `crews` that harness/workloads.py has drawn, all at once, and counts each method's bytes.
    // Together they keep to `rate` bytes a second, in bursts of `burst` bytes at full speed.
    sealed class Workload : Scenario
    {
        // The rest is "method:size:count,...", after "cycle:" or "random:".
        sealed class Phase
        {
            public readonly bool IsCycle;
            public readonly int[][] Steps;

            public Phase(string text)
            {
                string[] parts = text.Split(':', 2);
                IsCycle = parts[0] == "cycle";
                Steps = parts[1].Split(',').Select(step => step.Split(':').Select(int.Parse).ToArray()).ToArray();
            }
        }

        // "kind threads bytes turn phase...", with slashes for spaces. A turn is what a thread makes at a time.
        sealed class Crew
        {
            public string Kind;
            public int Threads;
            public long Bytes, Turn, Done;
            public Phase[] Phases;
        }

        // Where one thread, or one piece of work, is in its phase.
        struct Place
        {
            public int[] Step;
            public int Left, Steps;
            public uint Random;

            public int Draw(int below)
            {
                Random = Random * 1664525 + 1013904223;
                return (int)((Random >> 8) % below);
            }
        }

        readonly long[] made = new long[Makers.All.Length];
        readonly Stopwatch clock = new Stopwatch();
        long allMade, rate, burst;
        int seeds;

        public override void Run()
        {
            rate = Arguments.Long("rate", 0);
            burst = Arguments.Long("burst", 1);
            Array.Clear(made, 0, made.Length);
            allMade = 0;
            var threads = new List<Thread>();
            foreach (string[] words in Arguments.Text("crews").Split('|').Select(crew => crew.Split('/')))
            {
                var crew = new Crew
                {
                    Kind = words[0], Threads = int.Parse(words[1]), Bytes = long.Parse(words[2]), Turn = long.Parse(words[3]),
                    Phases = words.Skip(4).Select(phase => new Phase(phase)).ToArray(),
                };
                for (int i = 0; i < crew.Threads; i++)
                    threads.Add(new Thread(() => Work(crew), 256 << 10));
            }
            clock.Restart();
            threads.ForEach(thread => thread.Start());
            threads.ForEach(thread => thread.Join());
            for (int i = 0; i < made.Length; i++)
                Truth.Set("Make" + i, made[i]);
        }

        void Work(Crew crew)
        {
            var place = NewPlace();
            var done = new SemaphoreSlim(0);
            ThreadStart job = () =>
            {
                var own = NewPlace();
                TakeTurn(crew, ref own);
                done.Release();
            };
            WaitCallback pooledJob = _ => job();
            while (Volatile.Read(ref crew.Done) < crew.Bytes)
            {
                if (crew.Kind == "short")
                    new Thread(job, 256 << 10).Start();
                else if (crew.Kind == "pooled")
                    ThreadPool.UnsafeQueueUserWorkItem(pooledJob, null);
                else
                    TakeTurn(crew, ref place);
                if (crew.Kind == "short" || crew.Kind == "pooled")
                    done.Wait();
                if (crew.Kind == "light")
                    Thread.Sleep(1);
                while (rate > 0 && Volatile.Read(ref allMade) / burst * burst > clock.Elapsed.TotalSeconds * rate)
                    Thread.Sleep(1 + crew.Threads / 20);
            }
        }

        Place NewPlace() => new Place { Random = (uint)Interlocked.Increment(ref seeds) * 2654435761 };

        void TakeTurn(Crew crew, ref Place place)
        {
            Phase phase = crew.Phases[Math.Min(crew.Done * crew.Phases.Length / crew.Bytes, crew.Phases.Length - 1)];
            Span<long> own = stackalloc long[made.Length];
            own.Clear();
            long bytes = 0;
            for (long turn = crew.Turn / 2 + place.Draw((int)crew.Turn); bytes < turn;)
            {
                if (place.Left == 0)
                {
                    place.Step = phase.Steps[phase.IsCycle ? place.Steps++ % phase.Steps.Length : place.Draw(phase.Steps.Length)];
                    place.Left = phase.IsCycle ? place.Step[2] : 1 + place.Draw(2 * place.Step[2]);
                }
                int method = place.Step[0], size = place.Step[1];
                int count = (int)Math.Min(place.Left, (turn - bytes) / size + 1);
                Makers.All[method](count, size);
                place.Left -= count;
                own[method] += (long)count * size;
                bytes += (long)count * size;
            }
            for (int i = 0; i < own.Length; i++)
                Interlocked.Add(ref made[i], own[i]);
            Interlocked.Add(ref crew.Done, bytes);
            Interlocked.Add(ref allMade, bytes);
        }
    }
}
