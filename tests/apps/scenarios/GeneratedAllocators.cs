using System;
using System.Collections.Generic;
using System.Linq.Expressions;
using System.Reflection;
using System.Reflection.Emit;

namespace Scenarios
{
    // A DynamicMethod called `method` allocates an emitted type called `type`; a compiled expression allocates int[].
    // `assemblies` collectible assemblies are kept loaded besides, each of which costs several mappings.
    sealed class GeneratedAllocators : Scenario
    {
        readonly List<object> kept = new List<object>();
        Func<object> dynamicMethod, expression;

        public override void Prepare()
        {
            for (int i = Arguments.Int("assemblies", 0); i > 0; i--)
                kept.Add(Activator.CreateInstance(EmitType("Filler" + i, AssemblyBuilderAccess.RunAndCollect)));

            Type type = EmitType(Arguments.Text("type", "Emitted.Row"), AssemblyBuilderAccess.Run);
            var method = new DynamicMethod(Arguments.Text("method", "ReadRow"), typeof(object), Type.EmptyTypes);
            ILGenerator il = method.GetILGenerator();
            il.Emit(OpCodes.Newobj, type.GetConstructor(Type.EmptyTypes));
            il.Emit(OpCodes.Ret);
            dynamicMethod = (Func<object>)method.CreateDelegate(typeof(Func<object>));
            expression = Expression.Lambda<Func<object>>(Expression.NewArrayBounds(typeof(int), Expression.Constant(10))).Compile();
            // Emitting leaves garbage with finalizers, and while those run a new dynamic method cannot be told from a replaced one.
            GC.Collect();
            GC.WaitForPendingFinalizers();
        }

        public override void Run()
        {
            for (int i = 0; i < Fill.OrderCount; i++)
                Sink = dynamicMethod();
            for (int i = 0; i < Fill.OrderCount; i++)
                Sink = expression();
            // With none pending, the finalizer thread only wakes, as it also does by a timer.
            if (Arguments.Int("wake_finalizer", 0) != 0)
                GC.WaitForPendingFinalizers();
        }

        static Type EmitType(string name, AssemblyBuilderAccess access)
        {
            TypeBuilder type = AssemblyBuilder.DefineDynamicAssembly(new AssemblyName("Emitted"), access)
                .DefineDynamicModule("Emitted").DefineType(name, TypeAttributes.Public);
            for (int i = 0; i < 6; i++)
                type.DefineField("Column" + i, typeof(long), FieldAttributes.Public);
            return type.CreateType();
        }
    }
}
