// Streams and steers motion, in Unreal's axes: centimetres, X forward, Y right and Z up, which is left-handed.
// Calls block, so make them off the game thread. Nothing throws.
#pragma once

#include <grpcpp/grpcpp.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "omnimotion/v1/gateway.grpc.pb.h"

namespace omnimotion {

struct Vector {
  double x, y, z;
};
struct Quat {
  double x, y, z, w;
};
struct Bone {
  std::string name;
  int parent;
  Vector offset;
};
struct Pose {
  double time;
  Vector root;
  std::vector<Quat> rotations;  // Each relative to its parent.
  std::vector<float> face;      // From 0 to 1, for each of the face's shapes.
};

// OmniMotion's are metres, X left, Y up and Z forward, which is right-handed.
inline Vector ToUnreal(double x, double y, double z) { return {100 * z, -100 * x, 100 * y}; }
inline Vector FromUnreal(Vector v) { return {-v.y / 100, v.z / 100, v.x / 100}; }
// A change of handedness reverses the sense of a rotation.
inline Quat ToUnreal(double x, double y, double z, double w) { return {-z, x, -y, w}; }
inline Quat FromUnreal(Quat q) { return {q.y, -q.z, -q.x, q.w}; }

inline void AddPathPoint(v1::GenerateRequest& request, double time, Vector place) {
  auto* point = request.add_path();
  point->set_time(time);
  point->set_x(FromUnreal(place).x);
  point->set_z(FromUnreal(place).z);
}

inline void AddTarget(v1::GenerateRequest& request, double time, const std::string& joint, Vector place) {
  auto* target = request.add_targets();
  target->set_time(time);
  target->set_joint(joint);
  const Vector ours = FromUnreal(place);
  for (double value : {ours.x, ours.y, ours.z}) target->add_position(value);
}

// From this second on, or in a steered motion from now if that is later.
inline void AddMood(v1::GenerateRequest& request, const std::string& mood, double strength = 0.8, double time = 0) {
  auto* entry = request.add_moods();
  entry->set_mood(mood);
  entry->set_strength(strength);
  entry->set_time(time);
}

// ARKit's names, such as "jawOpen", in the order of Pose::face.
inline std::vector<std::string> FaceShapesOf(const v1::Header& header) {
  return {header.face_shapes().begin(), header.face_shapes().end()};
}

inline std::vector<Bone> BonesOf(const v1::Header& header) {
  std::vector<Bone> bones;
  for (const auto& joint : header.joints())
    bones.push_back({joint.name(), joint.parent(), ToUnreal(joint.offset(0), joint.offset(1), joint.offset(2))});
  return bones;
}

inline void AppendPoses(const v1::Frames& frames, std::vector<Pose>& poses) {
  const float* root = frames.root_positions().data();
  const float* q = frames.rotations().data();
  const float* face = frames.face().data();
  for (double time : frames.times()) {
    const int shapes = frames.face_size() / frames.times_size();
    Pose pose{time, ToUnreal(root[0], root[1], root[2]), {}, std::vector<float>(face, face + shapes)};
    for (int joint = 0; joint < frames.rotations_size() / 4 / frames.times_size(); ++joint, q += 4)
      pose.rotations.push_back(ToUnreal(q[0], q[1], q[2], q[3]));
    poses.push_back(std::move(pose));
    root += 3;
    face += shapes;
  }
}

class Client {
 public:
  // Beyond this machine, pass grpc::SslCredentials({}).
  Client(const std::string& address, std::string token,
         const std::shared_ptr<grpc::ChannelCredentials>& credentials = grpc::InsecureChannelCredentials())
      : stub_(v1::MotionService::NewStub(grpc::CreateChannel(address, credentials))), token_(std::move(token)) {}

  grpc::Status Stream(const v1::GenerateRequest& request, std::vector<Bone>& bones,
                      const std::function<void(std::vector<Pose>)>& on_poses,
                      std::vector<std::string>* face_shapes = nullptr) const {
    grpc::ClientContext context;
    Authorise(context);
    auto replies = stub_->Stream(&context, request);
    for (v1::StreamResponse reply; replies->Read(&reply);) {
      std::vector<Pose> poses;
      if (reply.has_header()) bones = BonesOf(reply.header());
      if (reply.has_header() && face_shapes) *face_shapes = FaceShapesOf(reply.header());
      AppendPoses(reply.frames(), poses);
      if (!poses.empty()) on_poses(std::move(poses));
    }
    return replies->Finish();
  }

 private:
  friend class Character;
  void Authorise(grpc::ClientContext& context) const {
    if (!token_.empty()) context.AddMetadata("authorization", "Bearer " + token_);
  }

  std::unique_ptr<v1::MotionService::Stub> stub_;
  std::string token_;
};

// A steered motion. Begin it with Change, then Advance it as it plays, and take what gathers in `poses`.
class Character {
 public:
  explicit Character(const Client& client) {
    client.Authorise(context_);
    stream_ = client.stub_->Steer(&context_);
  }
  ~Character() { context_.TryCancel(); }

  grpc::Status Change(const v1::GenerateRequest& change, const std::vector<std::string>& clear = {}) {
    v1::SteerRequest message;
    *message.mutable_change() = change;
    for (const auto& field : clear) message.add_clear(field);
    return Exchange(message);
  }

  grpc::Status Advance(double playhead) {
    v1::SteerRequest message;
    message.set_playhead(playhead);
    return Exchange(message);
  }

  // Advance, following a stick: a velocity in centimetres a second, and a yaw in degrees to the right of X.
  // With no yaw, the body faces the way it goes. It is safe to call in every frame.
  grpc::Status Drive(double playhead, Vector velocity, std::optional<double> yaw = {}) {
    v1::SteerRequest message;
    message.set_playhead(playhead);
    message.mutable_drive()->set_x(FromUnreal(velocity).x);
    message.mutable_drive()->set_z(FromUnreal(velocity).z);
    if (yaw) message.mutable_drive()->set_facing(-*yaw);
    return Exchange(message);
  }

  std::vector<Bone> bones;
  std::vector<std::string> face_shapes;
  std::vector<Pose> poses;
  double holds_from = 0;  // Of the last change.

 private:
  grpc::Status Exchange(const v1::SteerRequest& message) {
    v1::SteerResponse reply;
    if (ended_.ok() && !(stream_->Write(message) && stream_->Read(&reply))) {
      ended_ = stream_->Finish();
      if (ended_.ok()) ended_ = {grpc::StatusCode::UNAVAILABLE, "the server ended the motion"};
    }
    if (!reply.refusal().empty()) return {grpc::StatusCode::INVALID_ARGUMENT, reply.refusal()};
    if (reply.has_header()) bones = BonesOf(reply.header());
    if (reply.has_header()) face_shapes = FaceShapesOf(reply.header());
    if (reply.has_holds_from()) holds_from = reply.holds_from();
    AppendPoses(reply.frames(), poses);
    return ended_;
  }

  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::SteerRequest, v1::SteerResponse>> stream_;
  grpc::Status ended_;
};

}  // namespace omnimotion
