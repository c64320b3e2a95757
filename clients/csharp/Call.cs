using System;
using System.IO;
using System.Linq;
using System.Net;
using System.Net.Http;
using System.Threading.Tasks;

namespace OmniMotion
{
    public sealed class OmniMotionException : Exception
    {
        public OmniMotionException(string message) : base(message) { }
    }

    /// <summary>One gRPC call over HTTP/2, whose body is written while its reply is read.</summary>
    sealed class Call : HttpContent
    {
        readonly TaskCompletionSource<Stream> outgoing = new(TaskCreationOptions.RunContinuationsAsynchronously);
        readonly TaskCompletionSource<bool> finished = new(TaskCreationOptions.RunContinuationsAsynchronously);
        readonly Task<HttpResponseMessage> response;
        Stream incoming;

        public Call(HttpClient http, string method)
        {
            Headers.Add("content-type", "application/grpc");
            var request = new HttpRequestMessage(HttpMethod.Post, "/omnimotion.v1.MotionService/" + method)
            {
                Content = this,
                Version = new Version(2, 0),
#if NET5_0_OR_GREATER
                VersionPolicy = HttpVersionPolicy.RequestVersionExact,
#endif
            };
            request.Headers.Add("te", "trailers");
            response = http.SendAsync(request, HttpCompletionOption.ResponseHeadersRead);
        }

        public async Task Write(Message message)
        {
            // If the connection fails, this throws its reason.
            await await Task.WhenAny(outgoing.Task, response);
            if (!outgoing.Task.IsCompleted) return;
            var bytes = message.Bytes();
            var length = BitConverter.GetBytes(IPAddress.HostToNetworkOrder(bytes.Length));
            await outgoing.Task.Result.WriteAsync(new byte[1].Concat(length).Concat(bytes).ToArray());
            await outgoing.Task.Result.FlushAsync();
        }

        public void Finish() => finished.TrySetResult(true);

        /// <summary>The next message, or null after the last.</summary>
        public async Task<Message> Read()
        {
            var reply = await response;
            incoming ??= await reply.Content.ReadAsStreamAsync();
            if (await Exactly(5) is byte[] prefix &&
                await Exactly(IPAddress.NetworkToHostOrder(BitConverter.ToInt32(prefix, 1))) is byte[] bytes)
                return Message.Parse(bytes);
            string Trailer(string name) =>
                reply.TrailingHeaders.Concat(reply.Headers).FirstOrDefault(header => header.Key == name).Value?.First();
            if (Trailer("grpc-status") == "0") return null;
            throw new OmniMotionException(Uri.UnescapeDataString(Trailer("grpc-message") ?? "the call was cut off"));
        }

        async Task<byte[]> Exactly(int count)
        {
            var bytes = new byte[count];
            for (int have = 0, got; have < count; have += got)
                if ((got = await incoming.ReadAsync(bytes, have, count - have)) == 0) return null;
            return bytes;
        }

        protected override Task SerializeToStreamAsync(Stream stream, TransportContext context)
        {
            outgoing.SetResult(stream);
            return finished.Task;
        }

        protected override bool TryComputeLength(out long length)
        {
            length = -1;
            return false;
        }

        protected override void Dispose(bool disposing)
        {
            Finish();
            response.ContinueWith(done => done.Result.Dispose(), TaskContinuationOptions.OnlyOnRanToCompletion);
            base.Dispose(disposing);
        }
    }
}
