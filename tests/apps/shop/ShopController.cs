using System.Threading.Tasks;
using Microsoft.AspNetCore.Mvc;

namespace Shop;

[ApiController]
[Route("shop")]
public sealed class ShopController : ControllerBase
{
    [HttpGet("quote")]
    public async Task<decimal> Quote() => 100 * (Faults.Active == Fault.SyncOverAsync ? RatesClient.Current() : await RatesClient.FetchAsync());

    [HttpPost("reservations/{id}")]
    public async Task<int> Reserve(int id) => await Stock.ReserveAsync(id);

    [HttpPost("transfers/{from}")]
    public int Transfer(int from) => Accounts.Transfer(from);

    [HttpGet("coupons/{code}")]
    public int Coupon(string code) => Coupons.Discount(code);

    [HttpPost("visits")]
    public int Visit() => Faults.Active == Fault.ManagedLeak ? new CartSession().Capacity : 0;

    [HttpGet("previews/{id}")]
    public int Preview(int id) => Faults.Active == Fault.NativeLeak ? Thumbnail.Render(new Product(id, "", "", 0)) : 0;

    [HttpGet("recommendations")]
    public long Recommend() => Recommender.BestPair();

    [HttpGet("export")]
    public int Export() => Exporter.Write();

    [HttpPost("refresh")]
    public int Refresh() => PriceCache.Refresh();
}
