using System.Runtime.CompilerServices;

namespace Scenarios
{
    // The methods of Workload. tests/integration/harness/workloads.py lists them with their types and sizes.
    static class Makers
    {
        const MethodImplOptions Kept = MethodImplOptions.NoInlining;

        [MethodImpl(Kept)] static void Make0(int count, int size) { while (count-- > 0) Scenario.Sink = new Item0(); }
        [MethodImpl(Kept)] static void Make1(int count, int size) { while (count-- > 0) Scenario.Sink = new Item1(); }
        [MethodImpl(Kept)] static void Make2(int count, int size) { while (count-- > 0) Scenario.Sink = new Item2(); }
        [MethodImpl(Kept)] static void Make3(int count, int size) { while (count-- > 0) Scenario.Sink = new Item3(); }
        [MethodImpl(Kept)] static void Make4(int count, int size) { while (count-- > 0) Scenario.Sink = new Item4(); }
        [MethodImpl(Kept)] static void Make5(int count, int size) { while (count-- > 0) Scenario.Sink = new Item5(); }
        [MethodImpl(Kept)] static void Make6(int count, int size) { while (count-- > 0) Scenario.Sink = new Item6(); }
        [MethodImpl(Kept)] static void Make7(int count, int size) { while (count-- > 0) Scenario.Sink = new Item7(); }
        [MethodImpl(Kept)] static void Make8(int count, int size) { while (count-- > 0) Scenario.Sink = new Item8(); }
        [MethodImpl(Kept)] static void Make9(int count, int size) { while (count-- > 0) Scenario.Sink = new Item9(); }
        [MethodImpl(Kept)] static void Make10(int count, int size) { while (count-- > 0) Scenario.Sink = new Item3(); }
        [MethodImpl(Kept)] static void Make11(int count, int size) { while (count-- > 0) Scenario.Sink = new Item5(); }
        [MethodImpl(Kept)] static void Make12(int count, int size) { while (count-- > 0) Scenario.Sink = new byte[(size - 24) / 1]; }
        [MethodImpl(Kept)] static void Make13(int count, int size) { while (count-- > 0) Scenario.Sink = new byte[(size - 24) / 1]; }
        [MethodImpl(Kept)] static void Make14(int count, int size) { while (count-- > 0) Scenario.Sink = new byte[(size - 24) / 1]; }
        [MethodImpl(Kept)] static void Make15(int count, int size) { while (count-- > 0) Scenario.Sink = new byte[(size - 24) / 1]; }
        [MethodImpl(Kept)] static void Make16(int count, int size) { while (count-- > 0) Scenario.Sink = new char[(size - 24) / 2]; }
        [MethodImpl(Kept)] static void Make17(int count, int size) { while (count-- > 0) Scenario.Sink = new int[(size - 24) / 4]; }
        [MethodImpl(Kept)] static void Make18(int count, int size) { while (count-- > 0) Scenario.Sink = new long[(size - 24) / 8]; }
        [MethodImpl(Kept)] static void Make19(int count, int size) { while (count-- > 0) Scenario.Sink = new object[(size - 24) / 8]; }

        public static readonly System.Action<int, int>[] All =
        {
            Make0, Make1, Make2, Make3, Make4, Make5, Make6, Make7, Make8, Make9,
            Make10, Make11, Make12, Make13, Make14, Make15, Make16, Make17, Make18, Make19,
        };
    }

    unsafe struct Words1 { fixed long words[1]; }
    unsafe struct Words2 { fixed long words[2]; }
    unsafe struct Words3 { fixed long words[3]; }
    unsafe struct Words4 { fixed long words[4]; }
    unsafe struct Words6 { fixed long words[6]; }
    unsafe struct Words8 { fixed long words[8]; }
    unsafe struct Words11 { fixed long words[11]; }
    unsafe struct Words16 { fixed long words[16]; }
    unsafe struct Words22 { fixed long words[22]; }
    unsafe struct Words40 { fixed long words[40]; }

    sealed class Item0 { Words1 content; }
    sealed class Item1 { Words2 content; }
    sealed class Item2 { Words3 content; }
    sealed class Item3 { Words4 content; }
    sealed class Item4 { Words6 content; }
    sealed class Item5 { Words8 content; }
    sealed class Item6 { Words11 content; }
    sealed class Item7 { Words16 content; }
    sealed class Item8 { Words22 content; }
    sealed class Item9 { Words40 content; }
}
