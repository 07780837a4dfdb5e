using System;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Scenarios
{
    // All that moves under a tracer's feet: threads come and go, code is compiled, compiled again and unloaded, and
    // exceptions, faults and collections interrupt it. Every result is checked, and a wrong one ends the process.
    // `pause_ms` between rounds makes it a light load. Nearly all its time is the runtime's, unless `spins` is given.
    sealed class Churn : Scenario
    {
        const int Steps = 400;
        const int ThreadsPerRound = 3;
        static readonly object gate = new object();
        static readonly byte[] image = File.ReadAllBytes(Environment.GetCommandLineArgs()[0]);

        Func<int, long> tiering = Work;
        int round;

        public override void Prepare() => Run();

        public override void Run()
        {
            round++;
            // Collectible code is compiled only once, so tiering needs fresh copies that stay.
            if (round % 100 == 0)
                tiering = WorkIn(Assembly.Load(image));
            Thread[] threads = Enumerable.Range(0, ThreadsPerRound)
                .Select(index => new Thread(() => Check(index == 0 ? tiering : Work))).ToArray();
            foreach (Thread thread in threads)
                thread.Start();
            Check(Generate());
            if (round % 5 == 1)
                WorkInCollectibleCopy();
            foreach (Thread thread in threads)
                thread.Join();
            Spin(Arguments.Int("spins", 0));
            Thread.Sleep(Arguments.Int("pause_ms", 0));
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static long Spin(int count)
        {
            long value = 1;
            for (int i = 0; i < count; i++)
                value = value * 31 % 1_000_003;
            return value;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Check(Func<int, long> work)
        {
            if (work(Steps) != Steps * (Steps - 1) / 2)
                Environment.FailFast("a wrong sum");
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void WorkInCollectibleCopy()
        {
            var context = NewerApi.CollectibleContext("copy");
            Check(WorkIn(context.LoadFromStream(new MemoryStream(image))));
            NewerApi.Unload(context);
            GC.Collect();
        }

        static Func<int, long> WorkIn(Assembly copy) =>
            (Func<int, long>)copy.GetType(typeof(Churn).FullName).GetMethod(nameof(Work)).CreateDelegate(typeof(Func<int, long>));

        static Func<int, long> Generate()
        {
            var method = new DynamicMethod("Generated", typeof(long), new[] { typeof(int) }, typeof(Churn));
            ILGenerator code = method.GetILGenerator();
            code.Emit(OpCodes.Ldarg_0);
            code.Emit(OpCodes.Call, typeof(Churn).GetMethod(nameof(Work)));
            code.Emit(OpCodes.Ret);
            return (Func<int, long>)method.CreateDelegate(typeof(Func<int, long>));
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static long Work(int steps)
        {
            long sum = 0;
            for (int step = 0; step < steps; step++)
            {
                try
                {
                    sum += Step(step);
                }
                catch (Exception error) when (error is InvalidOperationException || error is NullReferenceException)
                {
                    sum += step;
                }
            }
            return sum;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static long Step(int step)
        {
            if (step % 100 == 7)
                throw new InvalidOperationException();
            long[] numbers = step == 50 ? null : new long[step == 60 ? 20_000 : 1 + step];
            Sink = numbers;
            lock (gate)
            {
                if (step == 70)
                    Thread.Sleep(1);
                numbers[step] = step;
            }
            return numbers.Sum();
        }
    }
}
