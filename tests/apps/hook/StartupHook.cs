using System;
using System.Linq;
using System.Reflection;

// Runs a scenario inside a published app that was built without it: DOTNET_STARTUP_HOOKS names this assembly.
static class StartupHook
{
    public static void Initialize()
    {
        MethodInfo main = typeof(Scenarios.Program).GetMethod("Main", BindingFlags.Static | BindingFlags.NonPublic);
        Environment.Exit((int)main.Invoke(null, new object[] { Environment.GetCommandLineArgs().Skip(1).ToArray() }));
    }
}
