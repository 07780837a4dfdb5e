using System;
using System.Linq;
using System.Runtime.CompilerServices;
using System.Threading.Tasks;
using Grpc.Core;
using Microsoft.AspNetCore.Builder;
using Microsoft.AspNetCore.Hosting;
using Microsoft.AspNetCore.Mvc;
using Microsoft.AspNetCore.Server.Kestrel.Core;
using Microsoft.Extensions.DependencyInjection;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;

namespace Endpoints;

// Each endpoint allocates and throws a type of its own. The first address speaks HTTP/1.1, the second HTTP/2.
static class Program
{
    static void Main(string[] args)
    {
        WebApplicationBuilder builder = WebApplication.CreateBuilder(args);
        builder.Logging.SetMinimumLevel(LogLevel.Warning);
        builder.WebHost.ConfigureKestrel(kestrel =>
        {
            foreach (HttpProtocols protocol in new[] { HttpProtocols.Http1, HttpProtocols.Http2 })
                kestrel.Listen(System.Net.IPAddress.Loopback, 0, listener => listener.Protocols = protocol);
        });
        builder.Services.AddControllers();
        builder.Services.AddGrpc();

        WebApplication app = builder.Build();
        app.MapControllers();
        app.MapGrpcService<Greeter>();
        app.MapGet("/minimal/sync/{id}", (string id) => Work.Do<MinimalSync>() + 1);
        app.MapGet("/minimal/async/{id}", async (string id) => await Work.Later<MinimalAsync>());
        app.Start();
        Console.WriteLine($"ready pid={Environment.ProcessId} url={app.Urls.First()} http2={app.Urls.Last()}");
        app.WaitForShutdown();
    }
}

[ApiController]
public sealed class OrdersController : ControllerBase
{
    [HttpGet("mvc/sync/{id}")]
    public int Read(string id) => Work.Do<MvcSync>() + 1;

    [HttpGet("mvc/async/{id}")]
    public async Task<int> ReadAsync(string id) => await Work.Later<MvcAsync>();

    [HttpPost("mvc/async/{id}")]
    public async Task<int> WriteAsync(string id) => await Work.Later<MvcPost>();
}

[BindServiceMethod(typeof(GreeterBase), nameof(Bind))]
public abstract class GreeterBase
{
    public abstract Task<byte[]> Greet(byte[] request, ServerCallContext context);

    public static void Bind(ServiceBinderBase binder, GreeterBase _)
    {
        var bytes = Marshallers.Create<byte[]>((message, context) => context.Complete(message), context => context.PayloadAsNewBuffer());
        binder.AddMethod(new Method<byte[], byte[]>(MethodType.Unary, "greet.Greeter", "Greet", bytes, bytes), (UnaryServerMethod<byte[], byte[]>)null);
    }
}

public sealed class Greeter : GreeterBase
{
    public override async Task<byte[]> Greet(byte[] request, ServerCallContext context) => [(byte)await Work.Later<Rpc>()];
}

static class Work
{
    public static volatile object Sink;

    // Stands for a call to a database, which ends long after the request has been suspended.
    public static async Task<int> Later<T>() where T : struct
    {
        Do<T>();
        await Task.Delay(2);
        return Do<T>();
    }

    [MethodImpl(MethodImplOptions.NoInlining)]
    public static int Do<T>() where T : struct
    {
        for (int i = 0; i < 200; i++)
            Sink = new T[1000];
        try { throw new Marked<T>(); } catch (Marked<T>) { }
        return 0;
    }
}

sealed class Marked<T> : Exception;

struct MinimalSync;
struct MinimalAsync;
struct MvcSync;
struct MvcAsync;
struct MvcPost;
struct Rpc;
