using System;
using System.Diagnostics;
using System.Linq;
using System.Runtime;
using System.Threading;

namespace Scenarios
{
    // Usage: dotnet Scenarios.dll SCENARIO [key=value]...
    //
    // Prints "ready key=value..." once the scenario is prepared, then obeys one line of input at a time:
    //   go [key=value]...      runs the scenario once, on the main thread
    //   repeat [key=value]...  prints "running", then runs it again and again until the next line arrives
    // Each ends with "done key=value...", the true answer. The program exits at the end of its input.
    static class Program
    {
        static int Main(string[] args)
        {
            Type type = typeof(Program).Assembly.GetTypes()
                .FirstOrDefault(t => t.IsSubclassOf(typeof(Scenario)) && t.Name == args.FirstOrDefault());
            if (type == null)
            {
                Console.Error.WriteLine("The first argument must name a class that derives from Scenario.");
                return 2;
            }
            var scenario = (Scenario)Activator.CreateInstance(type, nonPublic: true);
            scenario.Arguments.Add(args.Skip(1));
            scenario.Prepare();
            scenario.Truth.Set("pid", Process.GetCurrentProcess().Id);
            scenario.Truth.Set("server_gc", GCSettings.IsServerGC ? 1 : 0);
            Console.WriteLine("ready " + scenario.Truth.Take());

            for (string line; (line = Console.ReadLine()) != null;)
            {
                string[] words = line.Split(' ', StringSplitOptions.RemoveEmptyEntries);
                scenario.Arguments.Add(words.Skip(1));
                long before = NewerApi.AllocatedBytes();
                if (words[0] == "repeat")
                    RepeatUntilInput(scenario);
                else
                    scenario.Run();
                scenario.Truth.Set("allocated_bytes", NewerApi.AllocatedBytes() - before);
                Console.WriteLine("done " + scenario.Truth.Take());
            }
            return 0;
        }

        static void RepeatUntilInput(Scenario scenario)
        {
            scenario.Stopping = false;
            var listener = new Thread(() =>
            {
                Console.ReadLine();
                scenario.Stopping = true;
            });
            listener.Start();
            Console.WriteLine("running");
            do
            {
                scenario.Run();
                scenario.Truth.Add("rounds", 1);
            } while (!scenario.Stopping);
            listener.Join();
            scenario.Stopping = false;
        }
    }
}
