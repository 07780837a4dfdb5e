using System;
using System.Diagnostics;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

namespace Scenarios
{
    // The comment at the end of a line names the type that it allocates or throws. The tests read this file.
    sealed class Lines : Scenario
    {
        sealed class Small { public long A, B, C, D; }
        sealed class Large { public decimal A, B, C, D; }
        sealed class Late { public long A, B, C, D; }

        public override void Run()
        {
            Allocate(200_000);
            AllocateLater(200_000).Wait();
            for (int choice = 0; choice < 3; choice++)
            {
                try { Fail(choice); }
                catch (Exception error)
                {
                    Truth.Set(error.GetType().Name, new StackTrace(error).GetFrame(0).GetILOffset());
                }
            }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Allocate(int count)
        {
            for (int i = 0; i < count; i++)
                Sink = new Small(); // Scenarios.Lines.Small
            for (int i = 0; i < count; i++)
                Sink = new Large(); // Scenarios.Lines.Large
        }

        static async Task AllocateLater(int count)
        {
            await Task.Yield();
            for (int i = 0; i < count; i++)
            {
                Sink = null;
                Sink = new Late(); // Scenarios.Lines.Late
            }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Fail(int choice)
        {
            Sink = null;
            if (choice == 0)
                throw new FormatException(); // System.FormatException
            try
            {
                Sink = null;
                throw new TimeoutException(); // System.TimeoutException
            }
            catch (TimeoutException) when (choice == 2)
            {
                Sink = null;
                throw new NotSupportedException(); // System.NotSupportedException
            }
        }
    }
}
