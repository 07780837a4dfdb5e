using System;
using System.Linq;
using System.Text.Json;
using Microsoft.Diagnostics.Runtime;

// Usage: dotnet Census.dll PID PATH_OF_LIBMSCORDACCORE
// Prints as JSON what ClrMD finds on the heap of a quiet process, by type.
static class Census
{
    static void Main(string[] args)
    {
        using DataTarget target = DataTarget.AttachToProcess(int.Parse(args[0]), suspend: true);
        ClrHeap heap = target.ClrVersions.Single().CreateRuntime(args[1], ignoreMismatch: true).Heap;
        var types = heap.EnumerateObjects().Where(each => !each.IsFree).GroupBy(each => each.Type.MethodTable)
            .Select(all => new { name = all.First().Type.Name, count = all.Count(), bytes = all.Sum(each => (long)each.Size) });
        Console.WriteLine(JsonSerializer.Serialize(new { types }));
    }
}
