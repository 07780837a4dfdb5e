using System;
using System.IO;
using System.Threading;
using System.Threading.Tasks;

namespace Scenarios
{
    // Every read of the framework's StreamReader has to suspend, which from .NET 11 allocates a continuation.
    sealed class AsyncLines : Scenario
    {
        sealed class Drip : MemoryStream
        {
            public override async ValueTask<int> ReadAsync(Memory<byte> into, CancellationToken token = default)
            {
                await Task.Yield();
                into.Span[0] = (byte)'\n';
                return 1;
            }
        }

        public override void Run() => Read(Arguments.Int("lines", 300_000)).Wait();

        static async Task Read(int lines)
        {
            var reader = new StreamReader(new Drip());
            for (int i = 0; i < lines; i++)
                await reader.ReadLineAsync();
        }
    }
}
