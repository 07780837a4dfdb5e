using System;
using System.IO;
using System.Linq;
using Microsoft.CodeAnalysis;
using Microsoft.CodeAnalysis.CSharp;
using Microsoft.CodeAnalysis.Emit;

// Usage: MakeDelta REFERENCE_FOLDER OUTPUT_FOLDER
// Writes Lib.dll and Lib.pdb, and the delta that `dotnet watch` would send for one edit: Lib.meta and Lib.il.
static class MakeDelta
{
    const string Before = @"public class Old { public long A, B; }
public static class Work {
    public static object Sink;
    public static void Edited() { Sink = new Old(); }
    public static void Kept() { Sink = new Old(); }
}";

    const string After = @"public class Old { public long A, B; }
public static class Work {
    public static object Sink;
    public static void Edited() { Sink = new Old(); Added(); }
    public static void Kept() { Sink = new Old(); }
    public static void Added() { Sink = new New<int>.Inner(); }
}
public class New<T> { public class Inner { public long A, B; } }";

    static void Main(string[] args)
    {
        CSharpCompilation Compile(string source) => CSharpCompilation.Create("Lib",
            new[] { CSharpSyntaxTree.ParseText(source, path: "Lib.cs", encoding: System.Text.Encoding.UTF8) },
            Directory.GetFiles(args[0], "*.dll").Select(path => MetadataReference.CreateFromFile(path)),
            new CSharpCompilationOptions(OutputKind.DynamicallyLinkedLibrary));
        FileStream Create(string name) => File.Create(Path.Combine(args[1], name));
        ISymbol Member(Compilation of, string name) => of.GetTypeByMetadataName("Work").GetMembers(name)[0];

        CSharpCompilation before = Compile(Before), after = Compile(After);
        using (FileStream dll = Create("Lib.dll"), pdb = Create("Lib.pdb"))
            Check(before.Emit(dll, pdb, options: new EmitOptions(debugInformationFormat: DebugInformationFormat.PortablePdb)));
        EmitBaseline baseline = EmitBaseline.CreateInitialBaseline(
            before, ModuleMetadata.CreateFromFile(Path.Combine(args[1], "Lib.dll")), _ => default, _ => default, true);
        SemanticEdit[] edits =
        {
            new SemanticEdit(SemanticEditKind.Update, Member(before, "Edited"), Member(after, "Edited")),
            new SemanticEdit(SemanticEditKind.Insert, null, Member(after, "Added")),
            new SemanticEdit(SemanticEditKind.Insert, null, after.GetTypeByMetadataName("New`1")),
        };
        using (FileStream metadata = Create("Lib.meta"), il = Create("Lib.il"))
            Check(after.EmitDifference(baseline, edits, _ => false, metadata, il, new MemoryStream()));
    }

    static void Check(EmitResult result)
    {
        if (!result.Success)
            throw new InvalidOperationException(string.Join("\n", result.Diagnostics));
    }
}
