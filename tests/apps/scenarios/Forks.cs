using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Scenarios
{
    // Allocates, and then does what `then` says:
    //   fork  makes a child that allocates, stops itself, and when continued allocates again and exits with 7
    //   reap  waits for that child
    //   exec  starts this program afresh in the same process
    // The child has only one thread, so it must neither compile nor collect: give it a large GCgen0size.
    sealed class Forks : Scenario
    {
        sealed class OfParent { public long A, B, C, D, E, F; }

        sealed class OfChild { public long A, B, C, D, E, F; }

        const int SIGSTOP = 19;
        int child;

        [DllImport("libc")] static extern int fork();
        [DllImport("libc")] static extern int getpid();
        [DllImport("libc")] static extern int kill(int pid, int signal);
        [DllImport("libc")] static extern void _exit(int status);
        [DllImport("libc")] static extern int waitpid(int pid, out int status, int options);
        [DllImport("libc")] static extern int execv(string path, string[] arguments);

        public override void Prepare()
        {
            Marshal.PrelinkAll(typeof(Forks));
            Allocate<OfChild>();
        }

        public override void Run()
        {
            Allocate<OfParent>();
            switch (Arguments.Text("then"))
            {
                case "fork":
                    if ((child = fork()) == 0)
                    {
                        Allocate<OfChild>();
                        kill(getpid(), SIGSTOP);
                        Allocate<OfChild>();
                        _exit(7);
                    }
                    Truth.Set("child", child);
                    break;
                case "reap":
                    waitpid(child, out int status, 0);
                    Truth.Set("wait_status", status);
                    break;
                case "exec":
                    execv("/proc/self/exe", new[] { "dotnet", typeof(Forks).Assembly.Location, nameof(Forks), null });
                    break;
            }
        }

        [MethodImpl(MethodImplOptions.NoInlining)]
        static void Allocate<T>() where T : new()
        {
            for (int i = 0; i < 30_000; i++)
                Sink = new T();
        }
    }
}
