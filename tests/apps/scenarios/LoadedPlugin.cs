using System;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Runtime.Loader;
using System.Threading;

namespace Scenarios
{
    // Loads the assembly at `path` from its bytes and lets it allocate `megabytes`.
    // With `collectible=1` it is unloaded again, `linger_ms` after its last allocation.
    sealed class LoadedPlugin : Scenario
    {
        public override void Run()
        {
            byte[] image = File.ReadAllBytes(Arguments.Text("path"));
            if (Arguments.Int("collectible", 0) == 0)
            {
                Produce(Assembly.Load(image));
                return;
            }
            WeakReference context = ProduceInCollectibleContext(image);
            for (int i = 0; i < 100 && context.IsAlive; i++)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
            Truth.Set("unloaded", context.IsAlive ? 0 : 1);
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        WeakReference ProduceInCollectibleContext(byte[] image)
        {
            AssemblyLoadContext context = NewerApi.CollectibleContext("plugin");
            Produce(context.LoadFromStream(new MemoryStream(image)));
            Thread.Sleep(Arguments.Int("linger_ms", 0));
            NewerApi.Unload(context);
            return new WeakReference(context, trackResurrection: true);
        }

        void Produce(Assembly plugin)
        {
            MethodInfo produce = plugin.GetTypes().Single(type => type.Name.EndsWith("Factory")).GetMethod("Produce");
            ((Action<long>)produce.CreateDelegate(typeof(Action<long>)))(Arguments.Long("megabytes", 50) << 20);
        }
    }
}
