using System.Collections.Generic;
using System.Text;

namespace Shop;

static class Invoice
{
    // Takes a new page buffer for each invoice, where a pooled one would do.
    public static byte[] Print(List<OrderLine> lines)
    {
        var page = new byte[16 * 1024];
        int used = 0;
        foreach (OrderLine line in lines)
        {
            string text = $"{line.Quantity} x {line.Product.Name}\n";
            used += Encoding.UTF8.GetBytes(text, 0, text.Length, page, used);
        }
        return page[..used];
    }
}

static class StockReport
{
    // Copies the whole report for each line that it adds.
    public static string Render(Catalog catalog, Inventory inventory)
    {
        string report = "product,price,stock\n";
        foreach (Product product in catalog.Products)
            report += $"{product.Name},{product.Price},{inventory.Level(product.Id)}\n";
        return report;
    }
}
