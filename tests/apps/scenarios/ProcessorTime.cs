using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq.Expressions;
using System.Reflection.Emit;
using System.Runtime.CompilerServices;
using System.Threading;

namespace Scenarios
{
    // The same loop, 70% of it under Larger and 30% under Smaller, beside 50 sleeping threads.
    sealed class SplitTime : Scenario
    {
        readonly Random random = new Random(1);
        long total;

        public override void Prepare()
        {
            for (int i = 0; i < 50; i++)
                new Thread(Doze) { IsBackground = true }.Start();
        }

        // On a thread that is younger than the recording.
        public override void Run()
        {
            var thread = new Thread(Work);
            thread.Start();
            thread.Join();
        }

        void Work()
        {
            for (int round = Arguments.Int("rounds", 1); round > 0; round--)
            {
                // An uneven cycle cannot keep step with the clock.
                int steps = random.Next(20_000, 60_000);
                total += Larger(steps) + Smaller(steps);
            }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static long Larger(int steps) => Spin(7 * steps) + 1;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static long Smaller(int steps) => Spin(3 * steps) + 1;

        [MethodImpl(MethodImplOptions.NoInlining)]
        static long Spin(int steps)
        {
            long value = 1;
            for (int i = 0; i < steps; i++)
                value = value * 31 + i;
            return value;
        }

        static void Doze() => Thread.Sleep(Timeout.Infinite);
    }

    // Calls so short that most samples fall in prologues, epilogues, stubs and frameless leaves; then calls into
    // native code without frame pointers, the vDSO and the kernel.
    sealed class ShortCalls : Scenario
    {
        interface IShape { long Area(long size); }

        sealed class Square : IShape { public long Area(long size) => size * size; }

        sealed class Line : IShape { public long Area(long size) => size; }

        readonly IShape[] shapes = { new Square(), new Line() };
        readonly byte[] buffer = new byte[1 << 20];
        readonly FileStream zeros = new FileStream("/dev/zero", FileMode.Open, FileAccess.Read, FileShare.ReadWrite, 1);
        long total;

        public override void Run()
        {
            for (int round = Arguments.Int("rounds", 1); round > 0; round--)
                total += Outer() + ReadClock() + ReadZeros() + CopyBytes();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        long Outer()
        {
            long sum = 0;
            for (int i = 0; i < 100_000; i++)
                sum += Middle(i, sum);
            return sum;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        long Middle(int i, long sum)
        {
            Sink = shapes;
            return Leaf(i) + shapes[i & 1].Area(sum) + Leaf(sum) + i;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static long Leaf(long value) => long.MaxValue / (value | 1);

        [MethodImpl(MethodImplOptions.NoInlining)]
        static long ReadClock()
        {
            long sum = 0;
            for (int i = 0; i < 5_000; i++)
                sum += Stopwatch.GetTimestamp();
            return sum;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        long ReadZeros()
        {
            long sum = 0;
            for (int i = 0; i < 5; i++)
                sum += zeros.Read(buffer, 0, buffer.Length);
            return sum;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        long CopyBytes()
        {
            for (int i = 0; i < 10; i++)
                Buffer.BlockCopy(buffer, 0, buffer, buffer.Length / 2, buffer.Length / 2);
            return 1;
        }
    }

    // Nearly all time goes to one division: in an ordinary method, a DynamicMethod and a compiled expression.
    // The DynamicMethod is then freed, and others are compiled into its place.
    sealed class Divisions : Scenario
    {
        long total;

        public override void Run()
        {
            long steps = Arguments.Long("steps", 1);
            total += Divide(steps) + CompileExpression()(steps);
            WeakReference method = RunDynamicMethod(steps);
            for (int i = 0; i < 3; i++)
            {
                GC.Collect();
                GC.WaitForPendingFinalizers();
            }
            Truth.Set("freed", method.IsAlive ? 0 : 1);
            var successors = new List<Delegate>();
            for (int i = 0; i < 8; i++)
                successors.Add(Emit("Successor", OpCodes.Xor).CreateDelegate(typeof(Func<long, long>)));
            Sink = successors;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static long Divide(long steps)
        {
            long value = Seed();
            for (; steps > 0; steps--)
                value = (value ^ long.MaxValue) / steps; // The hot line.
            return value;
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static long Seed() => 1;

        [MethodImpl(MethodImplOptions.NoInlining)]
        WeakReference RunDynamicMethod(long steps)
        {
            DynamicMethod method = Emit("Divide<b>Emitted", OpCodes.Div);
            total += ((Func<long, long>)method.CreateDelegate(typeof(Func<long, long>)))(steps);
            return new WeakReference(method);
        }

        static DynamicMethod Emit(string name, OpCode operation)
        {
            var method = new DynamicMethod(name, typeof(long), new[] { typeof(long) }, typeof(Divisions), true);
            ILGenerator il = method.GetILGenerator();
            Label again = il.DefineLabel();
            il.DeclareLocal(typeof(long));
            il.Emit(OpCodes.Call, new Func<long>(Seed).Method);
            il.Emit(OpCodes.Stloc_0);
            il.MarkLabel(again);
            il.Emit(OpCodes.Ldloc_0);
            il.Emit(OpCodes.Ldc_I8, long.MaxValue);
            il.Emit(OpCodes.Xor);
            il.Emit(OpCodes.Ldarg_0);
            il.Emit(operation);
            il.Emit(OpCodes.Stloc_0);
            foreach (OpCode code in new[] { OpCodes.Ldarg_0, OpCodes.Ldc_I4_1, OpCodes.Conv_I8, OpCodes.Sub, OpCodes.Dup })
                il.Emit(code);
            il.Emit(OpCodes.Starg_S, (byte)0);
            il.Emit(OpCodes.Brtrue, again);
            il.Emit(OpCodes.Ldloc_0);
            il.Emit(OpCodes.Ret);
            return method;
        }

        static Func<long, long> CompileExpression()
        {
            ParameterExpression steps = Expression.Parameter(typeof(long)), value = Expression.Variable(typeof(long));
            LabelTarget end = Expression.Label(typeof(long));
            Expression step = Expression.Assign(value, Expression.Divide(
                Expression.ExclusiveOr(value, Expression.Constant(long.MaxValue)), Expression.PostDecrementAssign(steps)));
            Expression loop = Expression.Loop(Expression.IfThenElse(
                Expression.GreaterThan(steps, Expression.Constant(0L)), step, Expression.Break(end, value)), end);
            return Expression.Lambda<Func<long, long>>(Expression.Block(new[] { value }, loop), steps).Compile();
        }
    }
}
