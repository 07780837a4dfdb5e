using System;
using System.Collections.Generic;

namespace Shop;

sealed class OutOfStockException(int productId) : Exception($"Product {productId} is out of stock");

sealed class Inventory
{
    const int Delivery = 100;

    readonly Dictionary<int, int> stock = [];

    public void Reserve(int productId, int quantity)
    {
        lock (stock)
        {
            int left = stock.GetValueOrDefault(productId) - quantity;
            stock[productId] = left < 0 ? Delivery : left;
            if (left < 0)
                throw new OutOfStockException(productId);
        }
    }

    public int Level(int productId)
    {
        lock (stock)
            return stock.GetValueOrDefault(productId);
    }
}
