using System;
using System.Collections.Generic;
using System.Linq;
using System.Threading.Tasks;

namespace Shop;

record CartItem(int ProductId, int Quantity);

record Cart(List<CartItem> Items);

record OrderLine(Product Product, int Quantity, bool Backordered);

record Order(Guid Id, List<OrderLine> Lines, decimal Total, int InvoiceBytes);

sealed class Checkout(Catalog catalog, Inventory inventory)
{
    public async Task<Order> PlaceAsync(Cart cart)
    {
        List<OrderLine> lines = cart.Items.Select(Reserve).ToList();
        decimal total = lines.Sum(line => line.Product.Price * line.Quantity);
        // Stands for the call to a payment provider.
        await Task.Yield();
        return new Order(Guid.NewGuid(), lines, total, Invoice.Print(lines).Length);
    }

    OrderLine Reserve(CartItem item)
    {
        Product product = catalog.Find(item.ProductId);
        try
        {
            inventory.Reserve(item.ProductId, item.Quantity);
            return new OrderLine(product, item.Quantity, Backordered: false);
        }
        catch (OutOfStockException)
        {
            return new OrderLine(product, item.Quantity, Backordered: true);
        }
    }
}
