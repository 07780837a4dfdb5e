using System;
using System.Collections.Generic;
using System.Linq;
using System.Text.Json;
using Microsoft.Diagnostics.Runtime;

// Usage: dotnet Census.dll PID PATH_OF_LIBMSCORDACCORE
// Prints as JSON what ClrMD finds on the heap of a quiet process: each type, and the bytes that the roots reach.
static class Census
{
    static void Main(string[] args)
    {
        using DataTarget target = DataTarget.AttachToProcess(int.Parse(args[0]), suspend: true);
        ClrHeap heap = target.ClrVersions.Single().CreateRuntime(args[1], ignoreMismatch: true).Heap;
        var types = heap.EnumerateObjects().Where(each => !each.IsFree).GroupBy(each => each.Type.MethodTable)
            .Select(all => new { name = all.First().Type.Name, count = all.Count(), bytes = all.Sum(each => (long)each.Size) });
        Console.WriteLine(JsonSerializer.Serialize(new { types, reachable_bytes = ReachableBytes(heap) }));
    }

    static long ReachableBytes(ClrHeap heap)
    {
        var waiting = new Stack<ClrObject>(heap.EnumerateRoots().Select(root => root.Object)
            .Concat(heap.Segments.Where(each => each.Kind == GCSegmentKind.Frozen).SelectMany(each => each.EnumerateObjects())));
        var seen = new HashSet<ulong>();
        long bytes = 0;
        while (waiting.TryPop(out ClrObject next))
        {
            if (!next.IsValid || !seen.Add(next.Address))
                continue;
            bytes += (long)next.Size;
            foreach (ClrObject held in next.EnumerateReferences())
                waiting.Push(held);
        }
        return bytes;
    }
}
