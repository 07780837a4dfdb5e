using System.Runtime.CompilerServices;

namespace Plugin
{
    // Compiled twice. With SECOND, other names lie at the same metadata rows, so a stale name shows.
#if SECOND
    public sealed class SecondWidget { public long A, B, C, D, E, F; }

    public static class SecondFactory
    {
        public static volatile object Sink;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Produce(long bytes)
        {
            for (; bytes > 0; bytes -= 64)
                Sink = new SecondWidget();
        }
    }
#else
    public sealed class FirstWidget { public long A, B, C, D, E, F; }

    public static class FirstFactory
    {
        public static volatile object Sink;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Produce(long bytes)
        {
            for (; bytes > 0; bytes -= 64)
                Sink = new FirstWidget();
        }
    }
#endif
}
