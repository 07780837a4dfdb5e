namespace App;

// Allocates 2,048,000,000 bytes at once, and exits.
public static class Program
{
    static volatile object sink;

    public static void Main() => Allocate();

    [System.Runtime.CompilerServices.MethodImpl(System.Runtime.CompilerServices.MethodImplOptions.NoInlining)]
    public static void Allocate()
    {
        for (int i = 0; i < 2_000_000; i++)
            sink = new byte[1000];
    }
}
