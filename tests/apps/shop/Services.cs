using System;
using System.Runtime.CompilerServices;
using System.Threading;
using System.Threading.Tasks;

namespace Shop;

static class RatesClient
{
    // Stands for a call to another service.
    public static async Task<decimal> FetchAsync()
    {
        await Task.Delay(Faults.Active == Fault.SyncOverAsync ? 1000 : 10);
        return 1.08m;
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static decimal Current()
    {
        decimal rate = FetchAsync().Result; // fault: SyncOverAsync
        return Math.Round(rate, 2);
    }
}

static class Stock
{
    static readonly SemaphoreSlim connections = new(Faults.Active == Fault.Semaphore ? 1 : 1000);

    public static async Task<int> ReserveAsync(int id)
    {
        await connections.WaitAsync(); // fault: Semaphore
        try
        {
            await Task.Delay(20);
            return id;
        }
        finally
        {
            connections.Release();
        }
    }
}

static class Accounts
{
    static readonly object[] accounts = [new(), new()];

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Transfer(int from)
    {
        int first = Faults.Active == Fault.Deadlock ? from % 2 : 0;
        lock (accounts[first])
        {
            if (Faults.Active == Fault.Deadlock)
                Thread.Sleep(20);
            lock (accounts[1 - first]) // fault: Deadlock
                return from;
        }
    }
}

static class Coupons
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Discount(string code)
    {
        int discount = 0;
        foreach (char letter in code)
        {
            try
            {
                if (Faults.Active == Fault.Exceptions || char.IsDigit(letter))
                    discount += int.Parse([letter]); // fault: Exceptions
            }
            catch (FormatException)
            {
            }
        }
        return discount;
    }
}

static class Recommender
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static long BestPair()
    {
        int products = Faults.Active == Fault.HotLoop ? 3000 : 10;
        long best = 0;
        for (long a = 0; a < products; a++)
            for (long b = 1; b < products; b++) best = Math.Max(best, (a * a + b) % (b + 7)); // fault: HotLoop
        return best;
    }
}

static class Exporter
{
    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Write()
    {
        var buffer = new byte[Faults.Active == Fault.LargeObjects ? 1 << 20 : 1 << 10]; // fault: LargeObjects
        Random.Shared.NextBytes(buffer.AsSpan(0, 1 << 10));
        return buffer[0];
    }
}

static class PriceCache
{
    static int version;

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Refresh()
    {
        if (Faults.Active == Fault.Collect && version % 10 == 0)
            GC.Collect(); // fault: Collect
        return Interlocked.Increment(ref version);
    }
}
