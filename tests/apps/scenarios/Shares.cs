using System;
using System.Runtime.CompilerServices;

namespace Scenarios
{
    sealed class Order
    {
        public long Id, Customer, Total, Placed, Shipped, Flags;
    }

    // Three methods allocate 60%, 30% and 10% of `megabytes`, each of one type.
    // A turn is several samples long and its length varies, so the shares hold for any way of sampling.
    sealed class Shares : Scenario
    {
        const int OrderBytes = 64, BufferBytes = 1024, PairBytes = 32;

        readonly Random random = new Random(1);

        public override void Prepare() => Turn(BufferBytes);

        [MethodImpl(MethodImplOptions.NoInlining)]
        public override void Run()
        {
            for (long left = Arguments.Long("megabytes", 200) << 20; left > 0;)
                left -= Turn(random.Next(200_000, 600_000));
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Turn(int tenthBytes)
        {
            MakeOrders(6 * tenthBytes / OrderBytes);
            MakeBuffers(3 * tenthBytes / BufferBytes);
            MakePairs(tenthBytes / PairBytes);
            return 10 * tenthBytes;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void MakeOrders(int count)
        {
            for (int i = 0; i < count; i++)
                Sink = new Order { Id = i };
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void MakeBuffers(int count)
        {
            const int ArrayHeaderBytes = 24;
            for (int i = 0; i < count; i++)
                Sink = new byte[BufferBytes - ArrayHeaderBytes];
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void MakePairs(int count)
        {
            for (int i = 0; i < count; i++)
                Sink = new Pair<Order>();
        }
    }

    sealed class Pair<T>
    {
        public T First, Second;
    }
}
