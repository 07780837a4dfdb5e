using System;
using System.Runtime.CompilerServices;

namespace Scenarios
{
    // Rewrites the runtime's record of one type so that it has 65,535 generic arguments, the first of them itself,
    // and then allocates that type. Allocating and collecting look at neither.
    sealed class ForgedTypes : Scenario
    {
        struct Marker { }

        public override unsafe void Prepare()
        {
            Allocate(1);
            IntPtr type = typeof(Pair<Marker>).TypeHandle.Value;
            IntPtr** dictionaries = *(IntPtr***)(type + 0x30);
            ((ushort*)dictionaries)[-1] = ushort.MaxValue;
            dictionaries[0][0] = type;
        }

        public override void Run() => Allocate(500_000);

        [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
        static void Allocate(int count)
        {
            for (int i = 0; i < count; i++)
                Sink = new Pair<Marker>();
        }
    }
}
