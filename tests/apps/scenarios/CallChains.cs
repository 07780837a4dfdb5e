using System.Runtime.CompilerServices;
using System.Threading;

namespace Scenarios
{
    // The addition after each call keeps it from becoming a tail call.
    sealed class TenCallers : Scenario
    {
        public override void Run() => Truth.Set("callers", Call1());

        [MethodImpl(MethodImplOptions.NoInlining)] static int Call1() => Call2() + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Call2() => Call3() + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Call3() => Call4() + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Call4() => Call5() + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Call5() => Call6() + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Call6() => Call7() + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Call7() => Call8() + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Call8() => Call9() + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Call9() => Call10() + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Call10() => Fill.Orders() + 1;
    }

    // Allocates under `depth` frames of Descend.
    sealed class DeepRecursion : Scenario
    {
        public override void Run() => Truth.Set("depth", Descend(Arguments.Int("depth", 1)));

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Descend(int depth) => (depth > 1 ? Descend(depth - 1) : Fill.Orders()) + 1;
    }

    // Allocates on `threads` threads that start after the attach.
    sealed class NewThreads : Scenario
    {
        public override void Run()
        {
            var threads = new Thread[Arguments.Int("threads", 4)];
            for (int i = 0; i < threads.Length; i++)
            {
                threads[i] = new Thread(() => Fill.Orders()) { Name = "worker-" + i };
                threads[i].Start();
            }
            foreach (Thread thread in threads)
                thread.Join();
        }
    }
}
