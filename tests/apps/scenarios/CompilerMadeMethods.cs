using System;
using System.Collections.Generic;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

namespace Scenarios
{
    // Each kind of method that the C# compiler renames allocates a type of its own.
    sealed class CompilerMadeMethods : Scenario
    {
        sealed class AfterAwait { public long A, B, C, D, E, F; }
        sealed class InLambda { public long A, B, C, D, E, F; }
        sealed class InLocalFunction { public long A, B, C, D, E, F; }
        sealed class InIterator { public long A, B, C, D, E, F; }

        public override void Run()
        {
            LoadAsync().Wait();
            Filter();
            Parse();
            Truth.Set("items", Items().Count());
        }

        static async Task LoadAsync()
        {
            await Task.Yield();
            for (int i = 0; i < Fill.OrderCount; i++)
                Sink = new AfterAwait();
        }

        static void Filter() => Call(() =>
        {
            for (int i = 0; i < Fill.OrderCount; i++)
                Sink = new InLambda();
        });

        static void Parse()
        {
            Call(ReadToken);

            void ReadToken()
            {
                for (int i = 0; i < Fill.OrderCount; i++)
                    Sink = new InLocalFunction();
            }
        }

        static IEnumerable<int> Items()
        {
            yield return 1;
            for (int i = 0; i < Fill.OrderCount; i++)
                Sink = new InIterator();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Call(Action action) => action();
    }
}
