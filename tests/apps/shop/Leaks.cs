using System;
using System.Runtime.CompilerServices;
using System.Runtime.InteropServices;

namespace Shop;

static class PriceFeed
{
    public static event Action<Product> Changed;

    public static void Announce(Product product) => Changed?.Invoke(product);
}

// Subscribes and never unsubscribes, so the feed keeps every session alive.
sealed class CartSession
{
    readonly byte[] state;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public CartSession()
    {
        state = new byte[16 * 1024]; // fault: ManagedLeak
        PriceFeed.Changed += OnPriceChanged;
    }

    public int Capacity => state.Length;

    void OnPriceChanged(Product product) => state[product.Id] = 1;
}

static class Thumbnail
{
    const int Pixels = 64 * 64;

    // Never frees its buffer.
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static unsafe int Render(Product product)
    {
        var pixels = new Span<int>((void*)Marshal.AllocHGlobal(Pixels * sizeof(int)), Pixels); // fault: NativeLeak
        pixels.Fill(product.Id);
        return pixels.Length;
    }
}
