using System;
using System.IO;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;
using System.Runtime.Loader;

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
                if (Arguments.Int("collect", 1) == 0)
                    continue;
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

    // A collectible copy of this assembly throws at `place` 1 of a method, or faults at its place 2. Then come
    // `collections`, before which `unload` lets go of the copy.
    sealed class CollectibleThrows : Scenario
    {
        AssemblyLoadContext context;
        Action<int> throwAt;

        public override void Run()
        {
            if (Arguments.Int("place", 0) > 0)
                ThrowInCopy(Arguments.Int("place", 0));
            if (Arguments.Int("unload", 0) > 0)
                Unload();
            for (int i = Arguments.Int("collections", 0); i > 0; i--)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        void ThrowInCopy(int place)
        {
            if (throwAt == null)
            {
                context = NewerApi.CollectibleContext("copy");
                Type copy = context.LoadFromStream(new MemoryStream(File.ReadAllBytes(Environment.GetCommandLineArgs()[0])))
                    .GetType(typeof(CollectibleThrows).FullName);
                throwAt = (Action<int>)copy.GetMethod(nameof(ThrowAt)).CreateDelegate(typeof(Action<int>));
            }
            try
            {
                throwAt(place);
            }
            catch (SystemException)
            {
            }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        void Unload()
        {
            NewerApi.Unload(context);
            context = null;
            throwAt = null;
        }

        public static void ThrowAt(int place)
        {
            if (place == 1)
                throw new FormatException();
            int[] none = null;
            none[0] = place;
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
