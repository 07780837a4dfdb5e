using System;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Scenarios
{
    public sealed class Pebble { public long A, B, C; }

    public sealed class Boulder { public long A, B, C; }

    // Short-lived dynamic methods of the same size, each named after the one type that it allocates.
    sealed class DynamicChurn : Scenario
    {
        readonly Random random = new Random(1);

        public override void Run()
        {
            for (int i = 1; i <= Arguments.Int("methods", 1000); i++)
            {
                MakeAndRun(random.Next(2) == 0 ? typeof(Pebble) : typeof(Boulder));
                if (i % 5 != 0)
                    continue;
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void MakeAndRun(Type type)
        {
            var method = new DynamicMethod("Makes" + type.Name, typeof(object), null, typeof(DynamicChurn));
            ILGenerator code = method.GetILGenerator();
            code.Emit(OpCodes.Newobj, type.GetConstructor(Type.EmptyTypes));
            code.Emit(OpCodes.Ret);
            var make = (Func<object>)method.CreateDelegate(typeof(Func<object>));
            for (int i = 0; i < 5000; i++)
                Sink = make();
        }
    }

    // Loads, runs and unloads the plugins at `first` and `second`, in random turns.
    sealed class PluginChurn : Scenario
    {
        readonly Random random = new Random(1);

        public override void Run()
        {
            for (int i = Arguments.Int("loads", 300); i > 0; i--)
            {
                LoadAndRun(File.ReadAllBytes(Arguments.Text(random.Next(2) == 0 ? "first" : "second")));
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void LoadAndRun(byte[] image)
        {
            var context = NewerApi.CollectibleContext("plugin");
            Type factory = context.LoadFromStream(new MemoryStream(image)).GetTypes().Single(type => type.Name.EndsWith("Factory"));
            ((Action<long>)factory.GetMethod("Produce").CreateDelegate(typeof(Action<long>)))(1 << 20);
            NewerApi.Unload(context);
        }
    }

    // Loads the library at `path`, spins in its function `name` for `ms`, and unloads it.
    sealed class NativeLibraries : Scenario
    {
        [DllImport("libdl.so.2")] static extern IntPtr dlopen(string path, int flags);
        [DllImport("libdl.so.2")] static extern IntPtr dlsym(IntPtr library, string name);
        [DllImport("libdl.so.2")] static extern int dlclose(IntPtr library);

        public override unsafe void Run()
        {
            IntPtr library = dlopen(Arguments.Text("path"), 2);
            IntPtr function = dlsym(library, Arguments.Text("name"));
            ((delegate* unmanaged[Cdecl]<int, void>)function)(Arguments.Int("ms", 300));
            dlclose(library);
            Truth.Set("address", (long)function);
        }
    }
}
