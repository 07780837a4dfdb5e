using System.Runtime.CompilerServices;

namespace Scenarios
{
    // The same cycle again and again, which is what a sampler with a fixed stride locks on to:
    // `orders` bytes of 64-byte objects, one array of `array` bytes, `pairs` bytes of 32-byte objects.
    sealed class Cycles : Scenario
    {
        const int OrderBytes = 64, PairBytes = 32, ArrayHeaderBytes = 24;

        public override void Prepare() => Repeat(1, 1, 64, 1);

        public override void Run()
        {
            int orders = Arguments.Int("orders", 0) / OrderBytes, pairs = Arguments.Int("pairs", 0) / PairBytes;
            int arrayBytes = Arguments.Int("array", 0) / 8 * 8;
            long cycles = (Arguments.Long("megabytes", 200) << 20) / (orders * OrderBytes + arrayBytes + pairs * PairBytes);
            Repeat(cycles, orders, arrayBytes, pairs);
            Truth.Add("order_bytes", cycles * orders * OrderBytes);
            Truth.Add("array_bytes", cycles * arrayBytes);
            Truth.Add("pair_bytes", cycles * pairs * PairBytes);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Repeat(long cycles, int orders, int arrayBytes, int pairs)
        {
            for (long i = 0; i < cycles; i++)
            {
                MakeOrders(orders);
                if (arrayBytes > 0)
                    MakeArray(arrayBytes);
                MakePairs(pairs);
            }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void MakeOrders(int count)
        {
            for (int i = 0; i < count; i++)
                Sink = new Order();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void MakeArray(int bytes) => Sink = new byte[bytes - ArrayHeaderBytes];

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void MakePairs(int count)
        {
            for (int i = 0; i < count; i++)
                Sink = new Pair<Order>();
        }
    }
}
