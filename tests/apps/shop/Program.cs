using System;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Http;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;

namespace Shop;

// A small service with the faults that real ones have: wasteful strings, a hot lock, exceptions as control flow,
// and two leaks. Worse ones have a switch: see Faults.cs.
static class Program
{
    static void Main(string[] args)
    {
        WebApplicationBuilder builder = WebApplication.CreateBuilder(args);
        builder.Logging.SetMinimumLevel(LogLevel.Warning);
        builder.Services.AddSingleton<Catalog>().AddSingleton<Inventory>().AddSingleton<Checkout>();
        builder.Services.AddControllers();
        Faults.Active = Enum.Parse<Fault>(builder.Configuration["fault"] ?? nameof(Fault.None), ignoreCase: true);

        WebApplication app = builder.Build();
        app.MapControllers();
        app.MapGet("/products", (Catalog catalog, string q) => catalog.Search(q));
        app.MapGet("/products/{id}", (Catalog catalog, int id) => catalog.Find(id) is { } found ? Results.Ok(found) : Results.NotFound());
        app.MapPost("/orders", (Checkout checkout, Cart cart) => checkout.PlaceAsync(cart));
        app.MapGet("/report", (Catalog catalog, Inventory inventory) => StockReport.Render(catalog, inventory));
        app.MapPost("/sessions", () => new CartSession().Capacity);
        app.MapGet("/thumbnails/{id}", (Catalog catalog, int id) => Thumbnail.Render(catalog.Find(id)));

        app.Start();
        Console.WriteLine($"ready pid={Environment.ProcessId} url={string.Join(',', app.Urls)}");
        app.WaitForShutdown();
    }
}
