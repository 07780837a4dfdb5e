using System.Collections.Generic;
using System.Linq;

namespace Scenarios
{
    // All but the loop runs in the framework's precompiled code, generic code included.
    sealed class FrameworkAllocations : Scenario
    {
        static readonly string Line = string.Join(",", Enumerable.Range(1000, 100));

        public override void Run()
        {
            for (int i = 0; i < 5000; i++)
            {
                string[] fields = Line.Split(',');
                Sink = new Stack<string>(fields.Distinct());
            }
        }
    }
}
