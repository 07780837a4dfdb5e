using System;
using System.IO;
using System.Linq.Expressions;
using System.Reflection;

namespace Scenarios
{
    // Runs Work.Edited and Work.Kept of `folder`/Lib.dll. With `apply=1` it first applies the delta beside it.
    sealed class HotReload : Scenario
    {
        Assembly library;

        public override void Prepare() => library = Assembly.LoadFrom(Path.Combine(Arguments.Text("folder"), "Lib.dll"));

        public override void Run()
        {
            if (Arguments.Int("apply", 0) == 1)
                Apply();
            foreach (string name in new[] { "Edited", "Kept" })
            {
                var work = (Action)library.GetType("Work").GetMethod(name).CreateDelegate(typeof(Action));
                for (int i = 0; i < 200_000; i++)
                    work();
            }
        }

        // An expression can pass the spans that reflection cannot.
        void Apply()
        {
            Expression Span(byte[] bytes) => Expression.Convert(Expression.Constant(bytes), typeof(ReadOnlySpan<byte>));
            Expression Read(string name) => Span(File.ReadAllBytes(Path.Combine(Arguments.Text("folder"), name)));
            MethodInfo apply = typeof(object).Assembly.GetType("System.Reflection.Metadata.MetadataUpdater").GetMethod("ApplyUpdate");
            Expression call = Expression.Call(apply, Expression.Constant(library, typeof(Assembly)), Read("Lib.meta"), Read("Lib.il"), Span(new byte[0]));
            Expression.Lambda<Action>(call).Compile()();
        }
    }

    // Runs the static method Work.`method` of the assembly at `path`.
    sealed class LibraryCall : Scenario
    {
        public override void Run()
        {
            MethodInfo method = Assembly.LoadFrom(Arguments.Text("path")).GetType("Work").GetMethod(Arguments.Text("method"));
            var work = (Action)method.CreateDelegate(typeof(Action));
            for (int i = 0; i < 200_000; i++)
                work();
        }
    }
}
