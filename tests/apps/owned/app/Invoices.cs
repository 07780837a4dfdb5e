using System.Runtime.CompilerServices;
using Newtonsoft.Json;

namespace Scenarios
{
    // All that it allocates is made inside libraries: the framework, a package, and a project of the same solution.
    sealed class Invoices : Scenario
    {
        static volatile object sink;
        static readonly string page = new string('x', 2000);
        static readonly string[] pages = { page, page };

        public override void Run()
        {
            for (int i = 0; i < 60_000; i++)
                Print();
        }

        [MethodImpl(MethodImplOptions.NoInlining | MethodImplOptions.NoOptimization)]
        static void Print()
        {
            sink = JsonConvert.SerializeObject(pages); // line: package
            sink = string.Concat(page, page); // line: framework
            sink = Microsoft.Rules.Tax.Table();
        }
    }
}
