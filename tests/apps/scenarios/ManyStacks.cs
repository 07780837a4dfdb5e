using System.Runtime.CompilerServices;

namespace Scenarios
{
    // Allocates one large array under each of `stacks` different stacks: the bits of its number choose the callers.
    sealed class ManyStacks : Scenario
    {
        const int Levels = 20;

        public override void Run()
        {
            for (int number = Arguments.Int("stacks", 1000); number > 0; number--)
                Left(number, Levels);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Left(int path, int levels) =>
            1 + (levels == 0 ? Leaf() : path % 2 == 0 ? Left(path / 2, levels - 1) : Right(path / 2, levels - 1));

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Right(int path, int levels) =>
            2 + (levels == 0 ? Leaf() : path % 2 == 0 ? Left(path / 2, levels - 1) : Right(path / 2, levels - 1));

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Leaf()
        {
            Sink = new byte[120_000];
            return 0;
        }
    }
}
