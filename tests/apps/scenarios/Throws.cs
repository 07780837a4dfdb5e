using System;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Scenarios
{
    sealed class OutOfStockException : Exception
    {
        public OutOfStockException(string message) : base(message) { }
    }

    // `count` rounds of each kind of throw. "thrown" is what the runtime itself told FirstChanceException.
    sealed class Throws : Scenario
    {
        static volatile string nothing = null;
        int thrown;

        public override void Prepare() =>
            AppDomain.CurrentDomain.FirstChanceException += (sender, e) => Interlocked.Increment(ref thrown);

        public override void Run()
        {
            thrown = 0;
            string message = Arguments.Text("message", "none left");
            for (int i = Arguments.Int("count", 10); i > 0; i--)
            {
                try { Level1(message); } catch (OutOfStockException) { }
                try { Rethrow(); } catch (FormatException) { }
                try { Dereference(); } catch (NullReferenceException) { }
                try { Wrap(); } catch (InvalidOperationException) { }
                try { Divide(0); } catch (DivideByZeroException) { }
                try { Cast(this); } catch (InvalidCastException) { }
                Await().GetAwaiter().GetResult();
            }
            Truth.Add("thrown", thrown);
        }

        // The increments keep the calls from becoming jumps.
        [MethodImpl(MethodImplOptions.NoInlining)] static int Level1(string message) => Level2(message) + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Level2(string message) => Level3(message) + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Level3(string message) => Level4(message) + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Level4(string message) => Level5(message) + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Level5(string message) => Level6(message) + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Level6(string message) => Level7(message) + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Level7(string message) => Level8(message) + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Level8(string message) => Level9(message) + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Level9(string message) => Level10(message) + 1;
        [MethodImpl(MethodImplOptions.NoInlining)] static int Level10(string message) => throw new OutOfStockException(message);

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Parse() => throw new FormatException();

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Rethrow()
        {
            try { Parse(); } catch (FormatException) { throw; }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Dereference() => nothing.Length;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Divide(int by) => 7 / by;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Cast(object value) => ((string)value).Length;

        // Thrown once on a thread of the pool, and again by the await.
        static async Task Await()
        {
            try { await Fail(); } catch (TimeoutException) { }
        }

        static async Task Fail()
        {
            await Task.Yield();
            throw new TimeoutException();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Wrap()
        {
            try { Parse(); } catch (FormatException inner) { throw new InvalidOperationException("wrapped", inner); }
        }
    }
}
