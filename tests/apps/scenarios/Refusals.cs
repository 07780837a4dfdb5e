using System;

namespace Scenarios
{
    // Under a heap limit, asks for a gigabyte in vain between rounds of small objects.
    sealed class Refusals : Scenario
    {
        public override void Run()
        {
            for (int round = 0; round < 20; round++)
            {
                Makers.All[4](40_000, 64);
                try
                {
                    Sink = new byte[1 << 30];
                }
                catch (OutOfMemoryException)
                {
                    Truth.Add("refused", 1);
                }
            }
        }
    }
}
