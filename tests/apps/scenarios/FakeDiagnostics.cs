using System;
using System.Collections.Generic;
using System.Diagnostics;
using System.IO;
using System.Linq;
using System.Net.Sockets;
using System.Threading;

namespace Scenarios
{
    // Listens where the runtime would, and answers every request with the bytes `reply`, in hexadecimal.
    // `then` is "close", "wait" or "flood". Start it with the runtime's own socket turned off.
    sealed class FakeDiagnostics : Scenario
    {
        readonly List<Socket> clients = new List<Socket>();

        public override void Prepare()
        {
            string name = $"dotnet-diagnostic-{Process.GetCurrentProcess().Id}-0-socket";
            var listener = new Socket(AddressFamily.Unix, SocketType.Stream, ProtocolType.Unspecified);
            listener.Bind(new UnixDomainSocketEndPoint(Path.Combine(Path.GetTempPath(), name)));
            listener.Listen(4);
            new Thread(() => { while (true) Serve(listener.Accept()); }) { IsBackground = true }.Start();
        }

        public override void Run() { }

        void Serve(Socket client)
        {
            clients.Add(client);
            string reply = Arguments.Text("reply", ""), then = Arguments.Text("then", "close");
            try
            {
                client.Receive(new byte[1000]);
                client.Send(Enumerable.Range(0, reply.Length / 2).Select(i => Convert.ToByte(reply.Substring(2 * i, 2), 16)).ToArray());
                for (var junk = new byte[100_000]; then == "flood";)
                    client.Send(junk);
            }
            catch (SocketException) { }
            if (then == "close")
                client.Close();
        }
    }
}
