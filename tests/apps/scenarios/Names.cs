using System;
using System.Collections.Generic;
using System.Linq;
using System.Reflection;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;

namespace Scenarios
{
    // Runs methods of many shapes once, and announces the handles of types of many shapes.
    sealed class Names : Scenario
    {
        class Box<T>
        {
            public class Lid<U> : List<U> { }

            [MethodImpl(MethodImplOptions.NoInlining)]
            public static object Wrap<V>() => new KeyValuePair<T, V>();
        }

        struct Point { public int X, Y; }

        readonly List<object> kept = new List<object>();

        public override unsafe void Prepare()
        {
            Announce("string", typeof(string));
            Announce("bytes", typeof(byte[]));
            Announce("list", typeof(List<Point>));
            Announce("nested", typeof(Box<int>.Lid<string>));
            Announce("entry", typeof(Dictionary<string, List<int[]>>.Enumerator));
            Announce("jagged", typeof(int[][,]));
            Announce("pointers", typeof(byte*[]));
            Announce("anonymous", new { Id = 1, Name = "" }.GetType());
            Announce("closure", Capture(1).Target.GetType());
            Announce("iterator", Count<long>().GetType());
            Announce("emitted", Emit(AssemblyBuilderAccess.Run));
            Announce("collectible", Emit(AssemblyBuilderAccess.RunAndCollect));
            Announce("of_collectible", typeof(List<>).MakeGenericType(Emit(AssemblyBuilderAccess.RunAndCollect)));

            Truth.Set("uncompiled", EntryOf(nameof(Run)));
            Box<int>.Wrap<string>();
            Box<string>.Wrap<Point>();
            Capture(2)();
            Count<long>().Sum();
            WaitAsync().Wait();
            Guarded(null);
            Spin(20000);
            OnStack(100);
            Truth.Set("compiled", EntryOf(nameof(Guarded)));
        }

        public override void Run() { }

        void Announce(string key, Type type)
        {
            kept.Add(type);
            Truth.Set(key, (long)type.TypeHandle.Value);
        }

        static long EntryOf(string name) => (long)typeof(Names).GetMethod(name).MethodHandle.GetFunctionPointer();

        [MethodImpl(MethodImplOptions.NoInlining)]
        static Func<int> Capture(int number) => () => number;

        static IEnumerable<int> Count<T>()
        {
            yield return 1;
        }

        static async Task WaitAsync()
        {
            Func<Task> later = async () => await Task.Yield();
            await later();
            await Retry();

            async Task Retry() => await Task.Yield();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        public static void Guarded(string text)
        {
            try { Sink = text.Trim(); }
            catch (Exception error) when (error is NullReferenceException) { Sink = error; }
            finally { Sink = null; }
        }

        // Long enough to be replaced on the stack.
        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Spin(int count)
        {
            for (int i = 0; i < count; i++)
                Sink = null;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static unsafe void OnStack(int size)
        {
            byte* bytes = stackalloc byte[size];
            Sink = (long)bytes;
        }

        static Type Emit(AssemblyBuilderAccess access)
        {
            TypeBuilder outer = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Made"), access)
                .DefineDynamicModule("Made").DefineType("Made.Outer", TypeAttributes.Public);
            TypeBuilder inner = outer.DefineNestedType("Inner", TypeAttributes.NestedPublic);
            outer.CreateType();
            Type type = inner.CreateType();
            Sink = Activator.CreateInstance(type);
            return type;
        }
    }
}
