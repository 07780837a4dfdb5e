using System;

// Mono has only the .NET Framework's libraries, so it cannot run the scenarios.
static class Waiter
{
    static void Main()
    {
        Console.WriteLine("ready runtime=mono");
        Console.ReadLine();
    }
}
