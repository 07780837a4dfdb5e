using System;
using System.Collections.Generic;
using System.Text.Json;
using Microsoft.Diagnostics.Tracing;

// Usage: dotnet Summary.dll FILE.nettrace...
// Prints, as a line of JSON for each file, what dotnet-trace recorded. The reader is dotnet-trace's own.
static class Summary
{
    static void Main(string[] paths)
    {
        foreach (string path in paths)
        {
            var allocated = new Dictionary<string, long>();
            var thrown = new Dictionary<string, long>();
            var collections = new long[3];
            long ticks = 0;
            using var source = new EventPipeEventSource(path);
            source.Clr.GCAllocationTick += tick => Add(allocated, tick.TypeName, tick.AllocationAmount64);
            source.Clr.GCAllocationTick += _ => ticks++;
            source.Clr.ExceptionStart += exception => Add(thrown, exception.ExceptionType, 1);
            source.Clr.GCStart += start => collections[start.Depth]++;
            source.Process();
            Console.WriteLine(JsonSerializer.Serialize(new { allocated, ticks, thrown, collections, lost = source.EventsLost }));
        }
    }

    static void Add(Dictionary<string, long> totals, string key, long amount) =>
        totals[key] = totals.GetValueOrDefault(key) + amount;
}
