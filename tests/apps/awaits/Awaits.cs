using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Scenarios
{
    // Each way of awaiting does its work with a type of its own, once the whole chain has been suspended.
    sealed class Awaits : Scenario
    {
        static TaskCompletionSource gate;
        static string work;

        public override void Prepare()
        {
            for (int i = Arguments.Int("warm", 1); i > 0; i--)
                Round();
        }

        public override void Run()
        {
            work = Arguments.Text("work", "throw");
            for (int i = Arguments.Int("rounds", 20); i > 0; i--)
                Round();
        }

        static void Round()
        {
            foreach (Func<Task> way in new Func<Task>[] { ByTask, ByWhenAll, ByWhenAny, ByRun, ByAsyncRun, ByContinueWith, ByIterator, ByPool, ByGeneric, ByInline, Twice })
            {
                gate = new TaskCompletionSource(TaskCreationOptions.RunContinuationsAsynchronously);
                var done = new ManualResetEventSlim();
                _ = Top(way, done);
                gate.SetResult();
                done.Wait();
            }
        }

        static async Task Top(Func<Task> way, ManualResetEventSlim done)
        {
            await way();
            done.Set();
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static int Work<T>()
        {
            if (work == "allocate")
                for (int i = 0; i < 1000; i++)
                    Sink = new T[100];
            if (work == "spin")
                for (long end = Environment.TickCount64 + 20; Environment.TickCount64 < end;) { }
            if (work == "sleep")
                Thread.Sleep(20);
            if (work == "throw")
                try { throw new Marked<T>(); } catch (Marked<T>) { }
            return 0;
        }

        static async Task Leaf<T>() where T : struct
        {
            await gate.Task;
            Work<T>();
        }

        static async Task ByTask()
        {
            await Task.CompletedTask;
            await Middle(); // awaits Middle
            await Task.CompletedTask;
        }

        static async ValueTask Middle()
        {
            await Leaf<Plain>().ConfigureAwait(false); // awaits Leaf
            Sink = null;
        }

        static async Task ByWhenAll() => Sink = await After(Task.WhenAll(Leaf<All>(), gate.Task));

        static async Task ByWhenAny() => Sink = await Task.WhenAny(Leaf<Any>(), new TaskCompletionSource().Task);

        static async Task<object> After(Task task)
        {
            await task;
            return null;
        }

        static async Task ByRun() => Sink = await Task.Run(RunBody);

        static int RunBody()
        {
            gate.Task.Wait();
            return Work<Ran>() + 1;
        }

        static async Task ByAsyncRun()
        {
            // Task.Run links its promise to the inner task a little after that has been suspended.
            var linked = Task.Factory.StartNew(Leaf<Unwrapped>);
            linked.Wait();
            await linked.Unwrap();
            Sink = null;
        }

        static async Task ByContinueWith() => Sink = await gate.Task.ContinueWith(Continuation);

        static int Continuation(Task _) => Work<Continued>() + 1;

        static async Task ByIterator()
        {
            await foreach (int item in Items())
                Work<Consumed>();
        }

        static async IAsyncEnumerable<int> Items()
        {
            await gate.Task;
            yield return Work<Yielded>();
            Work<Pulled>();
        }

        static async Task ByPool() => Sink = await Pooled();

        [AsyncMethodBuilder(typeof(PoolingAsyncValueTaskMethodBuilder<>))]
        static async ValueTask<int> Pooled()
        {
            await Leaf<Recycled>();
            return 1;
        }

        static async Task ByGeneric() => Sink = await Shared("text");

        static async Task<T> Shared<T>(T value)
        {
            await Leaf<Generic>();
            return value;
        }

        // It goes on inside the completion of its callee, whose frames then lie under its own.
        static async Task ByInline()
        {
            await Leaf<Callee>();
            Work<Caller>();
        }

        static async Task Twice()
        {
            Work<Before>();
            await gate.Task;
            Work<Later>();
        }
    }

    // An async method that loops until it is compiled anew on the stack.
    sealed class LongLoop : Scenario
    {
        public override void Run()
        {
            var gate = new TaskCompletionSource(TaskCreationOptions.RunContinuationsAsynchronously);
            Task outer = Outer(gate.Task, Arguments.Int("megabytes", 2000));
            gate.SetResult();
            outer.Wait();
        }

        static async Task Outer(Task gate, int megabytes)
        {
            await Loop(gate, megabytes);
            Sink = null;
        }

        static async Task Loop(Task gate, int megabytes)
        {
            await gate;
            for (long i = megabytes * 1000L; i > 0; i--)
                Sink = new Plain[976];
        }
    }

    sealed class Marked<T> : Exception { }

    struct Plain { }
    struct All { }
    struct Any { }
    struct Ran { }
    struct Unwrapped { }
    struct Continued { }
    struct Yielded { }
    struct Pulled { }
    struct Consumed { }
    struct Recycled { }
    struct Generic { }
    struct Callee { }
    struct Caller { }
    struct Before { }
    struct Later { }
}
