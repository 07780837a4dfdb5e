using System.Runtime.CompilerServices;

// The user's own, though named like a part of the framework.
namespace Microsoft.Rules
{
    public static class Tax
    {
        [MethodImpl(MethodImplOptions.NoInlining)]
        public static object Table() => new long[500]; // line: project
    }
}
