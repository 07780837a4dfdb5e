using System;
using System.Runtime.CompilerServices;

namespace Scenarios
{
    // A clone always comes from the GC itself, whatever room the thread's context has. Each has a stack of its own
    // here, and is followed by some ordinary objects.
    sealed class Clones : Scenario
    {
        const int Levels = 12;

        sealed class Copy
        {
            public Copy Again() => (Copy)MemberwiseClone();
        }

        readonly Copy original = new Copy();

        public override void Run()
        {
            var random = new Random(1);
            for (int number = Arguments.Int("clones", 100); number > 0; number--)
                Left(number, Levels, random.Next(1, 60));
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        int Left(int path, int levels, int others) =>
            1 + (levels == 0 ? Leaf(others) : path % 2 == 0 ? Left(path / 2, levels - 1, others) : Right(path / 2, levels - 1, others));

        [MethodImpl(MethodImplOptions.NoInlining)]
        int Right(int path, int levels, int others) =>
            2 + (levels == 0 ? Leaf(others) : path % 2 == 0 ? Left(path / 2, levels - 1, others) : Right(path / 2, levels - 1, others));

        [MethodImpl(MethodImplOptions.NoInlining)]
        int Leaf(int others)
        {
            Sink = original.Again();
            Makers.All[4](others, 64);
            return 0;
        }
    }
}
