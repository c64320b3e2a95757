// Demo HOST:PORT [LINE.wav]: prints where the wrists get to in a streamed motion, then steers a walk to the right,
// with a frown.
using System;
using System.Net.Http;
using System.Numerics;
using OmniMotion;

void Print(string name, Motion motion, Pose pose)
{
    var place = Vector3.Zero;
    for (int at = motion.Bones.FindIndex(bone => bone.Name == name); at >= 0; at = motion.Bones[at].Parent)
        place = Vector3.Transform(place, pose.Rotations[at]) + (at > 0 ? motion.Bones[at].Offset : pose.Root);
    Console.WriteLine($"{name} {place.X} {place.Y} {place.Z}");
}

var token = Environment.GetEnvironmentVariable("OMNIMOTION_TOKEN");
using var client = new Client("http://" + args[0], token, new SocketsHttpHandler { UseProxy = false });
try
{
    var (reach, above) = (new Motion(), new Vector3(-0.4f, 1.8f, 0.2f));
    await client.Stream(new Request().Text("raise the left hand").Seconds(3).Seed(1).Target(3, "left_wrist", above), reach);
    Print("left_wrist", reach, reach.Poses[^1]);
    Print("right_wrist", reach, reach.Poses[^1]);

    using var walker = client.Steer();
    await walker.Change(new Request().Text("a person walks").Seed(1));
    for (int tenth = 0; tenth <= 50; tenth++)
    {
        if (tenth == 10) await walker.Change(new Request().PathPoint(5, new Vector3(2, 0, 3)).Mood("angry", 0.5));
        if (tenth == 20 && args.Length > 1)
            await walker.Change(new Request().Speech(await client.Upload(args[1], System.IO.File.ReadAllBytes(args[1]))));
        await walker.Advance(tenth / 10.0);
    }
    Print("pelvis", walker, walker.Poses[150]);
    int frown = walker.FaceShapes.IndexOf("browDownLeft");
    Console.WriteLine($"frown {walker.Poses[0].Face[frown]} {walker.Poses[150].Face[frown]}");

    // A stick takes it to the right at a metre a second, facing that way.
    for (int tenth = 51; tenth <= 80; tenth++) await walker.Drive(tenth / 10.0, Vector3.UnitX, 90);
    Print("left_hip", walker, walker.Poses[240]);
    Print("right_hip", walker, walker.Poses[240]);
    return 0;
}
catch (OmniMotionException error)
{
    Console.Error.WriteLine("error: " + error.Message);
    return 1;
}
