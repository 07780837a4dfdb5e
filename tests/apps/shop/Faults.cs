namespace Shop;

// `--fault NAME` turns one on. Each is in a service behind ShopController.
enum Fault
{
    None,
    SyncOverAsync,
    Semaphore,
    Deadlock,
    Exceptions,
    ManagedLeak,
    NativeLeak,
    HotLoop,
    LargeObjects,
    Collect,
}

static class Faults
{
    public static Fault Active { get; set; }
}
