using System.Runtime.CompilerServices;

namespace Scenarios
{
    // For scenarios that are about who calls, not about what is allocated.
    static class Fill
    {
        public const int Bytes = 20 << 20;
        public const int OrderCount = Bytes / 64;

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static int Orders()
        {
            for (int i = 0; i < OrderCount; i++)
                Scenario.Sink = new Order();
            return 0;
        }
    }
}
