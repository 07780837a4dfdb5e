using System.Collections.Generic;
using System.Linq;

namespace Shop;

record Product(int Id, string Name, string Description, decimal Price);

sealed class Catalog
{
    static readonly string[] Finishes = ["Oak", "Walnut", "Steel", "Linen", "Copper", "Slate", "Wool", "Glass"];
    static readonly string[] Things = ["Lamp", "Chair", "Table", "Shelf", "Kettle", "Rug", "Clock", "Mirror"];

    public IReadOnlyList<Product> Products { get; } = Finishes
        .SelectMany(finish => Things, (finish, thing) => $"{finish} {thing}")
        .Select((name, id) => new Product(id, name, $"A {name} for the Home or the Office", 19.90m + 3 * id))
        .ToList();

    public Product Find(int id) => id >= 0 && id < Products.Count ? Products[id] : null;

    public List<Product> Search(string query) =>
        Products.Where(product => Matches(product, query)).OrderBy(product => product.Price).ToList();

    // Lower-cases and splits every description for every request.
    static bool Matches(Product product, string query) =>
        product.Description.ToLowerInvariant().Split(' ').Contains(query.ToLowerInvariant());
}
