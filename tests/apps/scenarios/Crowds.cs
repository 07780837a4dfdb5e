using System;
using System.Reflection.Emit;
using System.Threading;

namespace Scenarios
{
    // Beside `idle` threads that only wait, starts `threads` short ones, one after the other, each of which throws
    // `throws` times. With `named`, each has a name of its own.
    sealed class ThreadChurn : Scenario
    {
        int started;

        public override void Prepare()
        {
            for (int i = Arguments.Int("idle", 0); i > 0; i--)
                new Thread(() => Thread.Sleep(Timeout.Infinite), 256 << 10) { IsBackground = true }.Start();
        }

        public override void Run()
        {
            int throws = Arguments.Int("throws", 1);
            for (int i = Arguments.Int("threads", 100); i > 0; i--)
            {
                var thread = new Thread(() => Throw(throws));
                if (Arguments.Int("named", 0) != 0)
                    thread.Name = "worker " + started++;
                thread.Start();
                thread.Join();
                Truth.Add("thrown", throws);
            }
        }

        public static void Throw(int times)
        {
            for (int i = 0; i < times; i++)
            {
                try { throw new InvalidOperationException(); }
                catch (InvalidOperationException) { }
            }
        }
    }

    // Throws `count` times under a dynamic method, `pause_ms` apart.
    sealed class DynamicThrower : Scenario
    {
        Action generated;

        public override void Prepare()
        {
            var method = new DynamicMethod("Generated", null, Type.EmptyTypes, typeof(DynamicThrower));
            ILGenerator code = method.GetILGenerator();
            code.Emit(OpCodes.Ldc_I4_1);
            code.Emit(OpCodes.Call, typeof(ThreadChurn).GetMethod(nameof(ThreadChurn.Throw)));
            // A second call keeps the first from becoming a jump.
            code.Emit(OpCodes.Ldc_I4_0);
            code.Emit(OpCodes.Call, typeof(ThreadChurn).GetMethod(nameof(ThreadChurn.Throw)));
            code.Emit(OpCodes.Ret);
            generated = (Action)method.CreateDelegate(typeof(Action));
        }

        public override void Run()
        {
            for (int i = Arguments.Int("count", 1); i > 0; i--)
            {
                generated();
                Thread.Sleep(Arguments.Int("pause_ms", 0));
            }
        }
    }
}
