using System;
using System.Threading;

namespace Scenarios
{
    // A rate that swings by a factor of ten or more: orders in bursts at full speed, pairs in a trickle between
    // them, and now and then a very large array. A sampler that adapts must not favour either.
    sealed class Bursts : Scenario
    {
        const int Megabyte = 1 << 20;

        readonly Random random = new Random(1);

        public override void Run()
        {
            for (int burst = Arguments.Int("bursts", 6); burst > 0; burst--)
            {
                int orders = random.Next(100, 300) * (Megabyte / 64);
                Cycles.MakeOrders(orders);
                Truth.Add("order_bytes", 64L * orders);

                int arrayBytes = random.Next(10, 60) * Megabyte;
                Cycles.MakeArray(arrayBytes);
                Truth.Add("array_bytes", arrayBytes);

                for (int step = 0; step < 100; step++)
                {
                    Cycles.MakePairs(Megabyte / 2 / 32);
                    Truth.Add("pair_bytes", Megabyte / 2);
                    Thread.Sleep(1);
                }
            }
        }
    }
}
