using System;
using System.Reflection;
using System.Runtime.Loader;

namespace Scenarios
{
    // The assembly is compiled against .NET Core 2.1 so that it runs everywhere. Later APIs are reached by reflection.
    static class NewerApi
    {
        static readonly Func<bool, long> totalAllocatedBytes =
            (Func<bool, long>)typeof(GC).GetMethod("GetTotalAllocatedBytes")?.CreateDelegate(typeof(Func<bool, long>));

        // Of the whole process; on 2.1, of the calling thread.
        public static long AllocatedBytes() => totalAllocatedBytes?.Invoke(true) ?? GC.GetAllocatedBytesForCurrentThread();

        // From .NET 5: (length, pinned) => array.
        public static Func<int, bool, T[]> AllocateArray<T>() =>
            (Func<int, bool, T[]>)typeof(GC).GetMethod("AllocateArray").MakeGenericMethod(typeof(T))
                .CreateDelegate(typeof(Func<int, bool, T[]>));

        // From .NET Core 3.0.
        public static AssemblyLoadContext CollectibleContext(string name) =>
            (AssemblyLoadContext)Activator.CreateInstance(typeof(AssemblyLoadContext), name, true);

        public static void Unload(AssemblyLoadContext context) =>
            typeof(AssemblyLoadContext).GetMethod("Unload", BindingFlags.Public | BindingFlags.Instance).Invoke(context, null);
    }
}
