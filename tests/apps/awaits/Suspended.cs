using System;
using System.Threading.Tasks;

namespace Scenarios
{
    // A hundred methods await for ever, each with 8,000 bytes in a local.
    sealed class Suspended : Scenario
    {
        static readonly TaskCompletionSource never = new();

        public override void Prepare()
        {
            for (int i = 0; i < 100; i++)
                _ = Hold();
            GC.Collect();
        }

        static async Task Hold()
        {
            var local = new double[997];
            await never.Task;
            GC.KeepAlive(local);
        }

        public override void Run() { }
    }
}
