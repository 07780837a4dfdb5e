using System;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Scenarios
{
    // `method` chooses what is called `count` times. Counted is called through two callers, 3 to 1, and half of
    // its calls are on a new thread.
    sealed class CountedCalls : Scenario
    {
        static class Other
        {
            [MethodImpl(MethodImplOptions.NoInlining)]
            public static int Twin() => 2;
        }

        static int total;
        Func<int> emitted;

        public override void Prepare()
        {
            var method = new DynamicMethod("Emitted", typeof(int), Type.EmptyTypes);
            ILGenerator il = method.GetILGenerator();
            il.Emit(OpCodes.Ldc_I4_1);
            il.Emit(OpCodes.Ret);
            emitted = (Func<int>)method.CreateDelegate(typeof(Func<int>));
            CallCounted(4);
            total += Twin() + Other.Twin() + Overload(1) + Overload(1L) + Looping(1) + emitted();
        }

        public override void Run()
        {
            int count = Arguments.Int("count", 8);
            string method = Arguments.Text("method", "Counted");
            if (method == "Counted")
            {
                var thread = new Thread(() => CallCounted(count / 2));
                thread.Start();
                CallCounted(count / 2);
                thread.Join();
            }
            for (int i = 0; i < count && method != "Counted"; i++)
            {
                total += method == "Late" ? Late()
                    : method == "Looping" ? Looping(1_000_000)
                    : method == "Overload" ? Overload(i) + Overload(2L) + Overload(3L)
                    : method == "Precompiled" ? Environment.GetCommandLineArgs().Length
                    : emitted();
            }
            Thread.Sleep(Arguments.Int("pause", 0));
            Truth.Add("calls", count);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void CallCounted(int count)
        {
            for (int i = 0; i < count; i += 4)
                total += Often() + Often() + Often() + Seldom();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Often() => Counted() + 1;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Seldom() => Counted() + 2;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Counted() => 1;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Late() => 1;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Twin() => 1;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Overload(int value) => value;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Overload(long value) => (int)(value * value / 7 + 100);

        // Long enough to be replaced on the stack.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Looping(int steps)
        {
            int value = 0;
            for (int i = 0; i < steps; i++)
                value = value * 31 + i;
            return value;
        }
    }
}
