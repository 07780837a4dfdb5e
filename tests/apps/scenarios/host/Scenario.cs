using System;
using System.Collections.Generic;
using System.Globalization;
using System.Linq;

namespace Scenarios
{
    // A piece of work whose true answer is known. Program finds each by its class name.
    abstract class Scenario
    {
        // Storing an object here keeps the JIT from removing its allocation or moving it to the stack.
        public static volatile object Sink;

        public readonly Arguments Arguments = new Arguments();
        public readonly Truth Truth = new Truth();
        // Set when "repeat" is told to end, for a Run that loops by itself.
        public volatile bool Stopping;

        // Runs before "ready", and so before a test attaches.
        public virtual void Prepare() { }

        public abstract void Run();
    }

    // From the command line, overridden by those of each "go". Values travel percent-encoded.
    sealed class Arguments
    {
        readonly Dictionary<string, string> values = new Dictionary<string, string>();

        public void Add(IEnumerable<string> pairs)
        {
            foreach (string[] pair in pairs.Select(text => text.Split('=', 2)))
                values[pair[0]] = Uri.UnescapeDataString(pair[1]);
        }

        public string Text(string key, string otherwise = null) => values.GetValueOrDefault(key, otherwise);

        public long Long(string key, long otherwise) => values.TryGetValue(key, out string text) ? long.Parse(text) : otherwise;

        public int Int(string key, int otherwise) => (int)Long(key, otherwise);
    }

    // What the next "ready" or "done" line will say.
    sealed class Truth
    {
        readonly Dictionary<string, object> values = new Dictionary<string, object>();

        public void Set(string key, object value) => values[key] = value;

        public void Add(string key, long amount) => values[key] = Convert.ToInt64(values.GetValueOrDefault(key)) + amount;

        public string Take()
        {
            string line = string.Join(" ", values.Select(pair =>
                pair.Key + "=" + Uri.EscapeDataString(Convert.ToString(pair.Value, CultureInfo.InvariantCulture))));
            values.Clear();
            return line;
        }
    }
}
