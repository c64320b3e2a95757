// demo HOST:PORT: prints where the wrists get to in a streamed motion, then steers a walk to the right,
// with a frown.
#include <cstdlib>
#include <iostream>

#include "omnimotion_client.h"

using namespace omnimotion;

Vector Rotate(Quat q, Vector v) {
  const Vector t{2 * (q.y * v.z - q.z * v.y), 2 * (q.z * v.x - q.x * v.z), 2 * (q.x * v.y - q.y * v.x)};
  return {v.x + q.w * t.x + q.y * t.z - q.z * t.y, v.y + q.w * t.y + q.z * t.x - q.x * t.z,
          v.z + q.w * t.z + q.x * t.y - q.y * t.x};
}

void Print(const std::string& name, const std::vector<Bone>& bones, const Pose& pose) {
  size_t bone = 0;
  while (bones[bone].name != name) ++bone;
  Vector place{0, 0, 0};
  for (int at = bone; at >= 0; at = bones[at].parent) {
    const Vector turned = Rotate(pose.rotations[at], place), offset = at ? bones[at].offset : pose.root;
    place = {turned.x + offset.x, turned.y + offset.y, turned.z + offset.z};
  }
  std::cout << name << ' ' << place.x << ' ' << place.y << ' ' << place.z << '\n';
}

void Check(const grpc::Status& status) {
  if (status.ok()) return;
  std::cerr << "error: " << status.error_message() << '\n';
  std::exit(1);
}

int main(int count, char** arguments) {
  const char* token = std::getenv("OMNIMOTION_TOKEN");
  const Client client(count > 1 ? arguments[1] : "127.0.0.1:50051", token ? token : "");

  v1::GenerateRequest reach;
  reach.set_text("raise the left hand");
  reach.set_seconds(3);
  reach.set_seed(1);
  AddTarget(reach, 3, "left_wrist", {20, -40, 180});
  std::vector<Bone> bones;
  Pose last;
  Check(client.Stream(reach, bones, [&](std::vector<Pose> poses) { last = poses.back(); }));
  Print("left_wrist", bones, last);
  Print("right_wrist", bones, last);

  Character walker(client);
  v1::GenerateRequest walk, turn;
  walk.set_text("a person walks");
  walk.set_seed(1);
  AddPathPoint(turn, 5, {300, 200, 0});
  AddMood(turn, "angry", 0.5);
  Check(walker.Change(walk));
  for (int tenth = 0; tenth <= 50; ++tenth) {
    if (tenth == 10) Check(walker.Change(turn));
    Check(walker.Advance(tenth / 10.0));
  }
  Print("pelvis", walker.bones, walker.poses[150]);
  for (size_t shape = 0; shape < walker.face_shapes.size(); ++shape)
    if (walker.face_shapes[shape] == "browDownLeft")
      std::cout << "frown " << walker.poses[0].face[shape] << ' ' << walker.poses[150].face[shape] << '\n';

  // A stick takes it to the right at a metre a second, facing that way.
  for (int tenth = 51; tenth <= 80; ++tenth) Check(walker.Drive(tenth / 10.0, {0, 100, 0}, 90));
  Print("left_hip", walker.bones, walker.poses[240]);
  Print("right_hip", walker.bones, walker.poses[240]);
}
