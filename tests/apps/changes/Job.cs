using System;
using System.Runtime.CompilerServices;

namespace Changes;

// Does ROUNDS rounds and exits with STATUS. The symbols REGRESSED and INLINED give other builds of it.
static class Job
{
    static volatile object sink;

    static int Main(string[] args)
    {
        for (int i = int.Parse(args[0]); i > 0; i--)
        {
            Export();
            Report();
        }
        return int.Parse(args[1]);
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Export()
    {
        Keep(new char[2000]);
#if REGRESSED
        Keep(new long[1500]);
#else
        Keep(new long[500]);
#endif
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Report()
    {
        sink = new short[1000];
#if INLINED
        sink = new byte[6000];
#else
        sink = Render();
#endif
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    static object Render() => new byte[6000];

    [MethodImpl(MethodImplOptions.NoInlining)]
    static void Keep(object made) => sink = made;
}
