using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Scenarios
{
    // Threads that are blocked in different kinds of frames. Each holds one array of doubles for each of its
    // calls of Held(). One has had arrays of floats too, which are garbage now.
    sealed class StackHolders : Scenario
    {
        const MethodImplOptions Kept = MethodImplOptions.NoInlining;

        static readonly SemaphoreSlim blocking = new SemaphoreSlim(0);

        public override void Prepare()
        {
            var threads = new Dictionary<string, ThreadStart>
            {
                ["many"] = InRegistersAndSlots,
                ["interior"] = () => ByInteriorPointer(ref Held()[500]),
                ["loop"] = InALoopWithoutCalls,
                ["struct"] = InAStruct,
                ["stackalloc"] = () => BesideStackalloc(100),
                ["framework"] = InPrecompiledCode,
                ["catch"] = InACatchBlock,
                ["monitor"] = InAMonitor,
                ["forgetful"] = AfterOtherWork,
            };
            foreach (var thread in threads)
            {
                new Thread(thread.Value) { IsBackground = true, Name = thread.Key }.Start();
                blocking.Wait();
            }
        }

        public override void Run() { }

        [MethodImpl(Kept)]
        static double[] Held() => new double[997];

        // A read of a pipe is a call of native code in every runtime.
        [MethodImpl(Kept)]
        static void Block()
        {
            using (var pipe = new System.IO.Pipes.AnonymousPipeServerStream(System.IO.Pipes.PipeDirection.In))
            {
                blocking.Release();
                pipe.ReadByte();
            }
        }

        [MethodImpl(Kept)]
        static void Use(params object[] values) => Sink = values;

        [MethodImpl(Kept)]
        static void InRegistersAndSlots()
        {
            double[] a = Held(), b = Held(), c = Held(), d = Held(), e = Held(), f = Held();
            double[] g = Held(), h = Held(), i = Held(), j = Held(), k = Held(), l = Held();
            Block();
            Use(a, b, c, d, e, f, g, h, i, j, k, l);
        }

        [MethodImpl(Kept)]
        static void ByInteriorPointer(ref double element)
        {
            Block();
            element = 1;
        }

        // The loop has the method replaced on the stack, and makes it one that can be stopped anywhere.
        [MethodImpl(Kept)]
        static void InALoopWithoutCalls()
        {
            double[] first = Held(), second = Held();
            for (int i = 0; i < 1_000_000; i++)
                first[i % 997] += second[i % 991];
            Block();
            Use(first, second);
        }

        [MethodImpl(Kept)]
        static void InAStruct()
        {
            var three = (Held(), Held(), Held());
            BlockWith(ref three);
        }

        [MethodImpl(Kept)]
        static void BlockWith(ref (double[], double[], double[]) three)
        {
            Block();
            Use(three);
        }

        [MethodImpl(Kept)]
        static unsafe void BesideStackalloc(int count)
        {
            double[] array = Held();
            long* numbers = stackalloc long[count];
            Block();
            Use(array, numbers[count - 1]);
        }

        [MethodImpl(Kept)]
        static void InPrecompiledCode() => Array.ForEach(new object[] { null, Held(), Held() }, _ => Block());

        [MethodImpl(Kept)]
        static void InACatchBlock()
        {
            double[] array = null;
            try
            {
                throw new InvalidOperationException();
            }
            catch (InvalidOperationException)
            {
                array = Held();
                Block();
            }
            Use(array);
        }

        [MethodImpl(Kept)]
        static void InAMonitor()
        {
            double[] first = Held(), second = Held();
            var gate = new object();
            Monitor.Enter(gate);
            blocking.Release();
            Monitor.Wait(gate);
            Use(first, second);
        }

        // Its frame and those of the wait lie over what the deep calls have left.
        [MethodImpl(Kept)]
        static void AfterOtherWork()
        {
            LeaveWords(100);
            BesideStackalloc(1);
        }

        [MethodImpl(Kept)]
        static void LeaveWords(int depth)
        {
            object first = new float[1000], second = first, third = second;
            if (depth > 0)
                LeaveWords(depth - 1);
            GC.KeepAlive(third);
        }
    }
}
