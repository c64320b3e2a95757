using System;
using System.Collections.Generic;
using System.Linq;
using System.Net.Http;
using System.Numerics;
using System.Text;
using System.Threading;
using System.Threading.Tasks;

namespace OmniMotion
{
    /// <summary>Unity's axes are OmniMotion's with X to the right, not the left. So each conversion undoes itself.</summary>
    public static class Axes
    {
        public static Vector3 Convert(Vector3 v) => new(-v.X, v.Y, v.Z);
        public static Quaternion Convert(Quaternion q) => new(q.X, -q.Y, -q.Z, q.W);
    }

    public sealed class Bone
    {
        public string Name;
        public int Parent;
        public Vector3 Offset;
    }

    public sealed class Pose
    {
        public double Time;
        public Vector3 Root;
        /// <summary>Each relative to its parent.</summary>
        public Quaternion[] Rotations;
        /// <summary>From 0 to 1, for each of Motion.FaceShapes. Unity's SetBlendShapeWeight takes 100 times this.</summary>
        public float[] Face;
    }

    /// <summary>A GenerateRequest, with places in Unity's axes.</summary>
    public sealed class Request
    {
        internal readonly Message Message = new();

        public Request Seed(ulong seed) => With(Message.Add(2, seed));
        public Request Text(string text) => With(Message.Add(3, text));
        public Request Seconds(double seconds) => With(Message.Add(4, seconds));
        /// <summary>These take the ids of uploaded assets.</summary>
        public Request Music(string asset) => With(Message.Add(7, new Message().Add(1, asset)));
        public Request Speech(string asset) => With(Message.Add(8, new Message().Add(1, asset)));
        public Request Reference(string asset) => With(Message.Add(9, asset));

        /// <summary>From this second on, or in a steered motion from now if that is later.</summary>
        public Request Mood(string mood, double strength = 0.8, double time = 0) =>
            With(Message.Add(30, new Message().Add(1, time).Add(3, mood).Add(4, strength)));

        public Request PathPoint(double time, Vector3 place) =>
            With(Message.Add(11, new Message().Add(1, time).Add(2, Axes.Convert(place).X).Add(3, place.Z)));

        public Request Target(double time, string joint, Vector3 place) => With(Message.Add(12,
            new Message().Add(1, time).Add(2, joint).Add(3, Axes.Convert(place).X).Add(3, place.Y).Add(3, place.Z)));

        Request With(Message added) => this;
    }

    /// <summary>A motion as it arrives, in Unity's axes. Take from Poses what has been played.</summary>
    public class Motion
    {
        public readonly List<Bone> Bones = new();
        /// <summary>ARKit's names, such as "jawOpen".</summary>
        public readonly List<string> FaceShapes = new();
        public readonly List<Pose> Poses = new();

        /// <summary>Streamed and steered replies both have the header as field 1, and frames as field 2.</summary>
        internal void Take(Message reply)
        {
            foreach (var joint in reply.Inner(1).All(1).Select(Message.Parse))
            {
                var offset = Axes.Convert(joint.Numbers<Vector3>(3)[0]);
                Bones.Add(new Bone { Name = joint.Text(1), Parent = joint.Integer(2), Offset = offset });
            }
            FaceShapes.AddRange(reply.Inner(1).All(7).Select(name => Encoding.UTF8.GetString(name)));
            var frames = reply.Inner(2);
            var roots = frames.Numbers<Vector3>(2);
            var rotations = frames.Numbers<Quaternion>(3);
            var faces = frames.Numbers<float>(9);
            Poses.AddRange(frames.Numbers<double>(1).Select((time, frame) => new Pose
            {
                Time = time,
                Root = Axes.Convert(roots[frame]),
                Rotations = rotations.Skip(frame * Bones.Count).Take(Bones.Count).Select(Axes.Convert).ToArray(),
                Face = faces.Skip(frame * FaceShapes.Count).Take(FaceShapes.Count).ToArray(),
            }));
        }
    }

    /// <summary>A steered motion. Begin it with Change, then Advance it as it plays. Await each before the next.</summary>
    public sealed class Character : Motion, IDisposable
    {
        readonly Call call;
        internal Character(Call call) => this.call = call;

        /// <summary>Returns the second from which the change holds.</summary>
        public async Task<double> Change(Request change, params string[] clear)
        {
            var message = clear.Aggregate(new Message().Add(2, change.Message), (outer, field) => outer.Add(3, field));
            return (await Exchange(message)).Numbers<double>(3).FirstOrDefault();
        }

        public Task Advance(double playhead) => Exchange(new Message().Add(1, playhead));

        /// <summary>
        /// Advance, following a stick: a velocity in metres a second, and a yaw in degrees to the right of Z.
        /// With no yaw, the body faces the way it goes. It is safe to call in every frame.
        /// </summary>
        public Task Drive(double playhead, Vector3 velocity, double? yaw = null)
        {
            var stick = new Message().Add(1, Axes.Convert(velocity).X).Add(2, velocity.Z);
            if (yaw is double degrees) stick.Add(3, -degrees);
            return Exchange(new Message().Add(1, playhead).Add(4, stick));
        }

        public void Dispose() => call.Dispose();

        async Task<Message> Exchange(Message message)
        {
            await call.Write(message);
            var reply = await call.Read() ?? throw new OmniMotionException("the server ended the motion");
            if (reply.Text(4) != "") throw new OmniMotionException(reply.Text(4));
            Take(reply);
            return reply;
        }
    }

    public sealed class Client : IDisposable
    {
        readonly HttpClient http;

        /// <summary>The handler must speak HTTP/2. Unity's own does not; pass YetAnotherHttpHandler there.</summary>
        public Client(string url, string token, HttpMessageHandler handler)
        {
            http = new HttpClient(handler) { BaseAddress = new Uri(url), Timeout = Timeout.InfiniteTimeSpan };
            if (!string.IsNullOrEmpty(token)) http.DefaultRequestHeaders.Add("authorization", "Bearer " + token);
        }

        /// <summary>Fills a motion as its frames are made, and ends when it is whole.</summary>
        public async Task Stream(Request request, Motion motion)
        {
            using var call = new Call(http, "Stream");
            await call.Write(request.Message);
            call.Finish();
            while (await call.Read() is Message reply) motion.Take(reply);
        }

        /// <summary>Stores a file, and returns its asset id.</summary>
        public async Task<string> Upload(string name, byte[] content)
        {
            using var call = new Call(http, "Upload");
            await call.Write(new Message().Add(1, name));
            for (int first = 0; first < content.Length; first += 1 << 20)
                await call.Write(new Message().Add(2, content.Skip(first).Take(1 << 20).ToArray()));
            call.Finish();
            return (await call.Read()).Text(1);
        }

        public Character Steer() => new(new Call(http, "Steer"));
        public void Dispose() => http.Dispose();
    }
}
