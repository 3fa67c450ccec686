// A model-written particle system in C++ for OpenCL.
namespace geometry {

template <typename T> T squared(T value) { return value * value; }

template <typename T, int N> struct Ring {
  T items[N];
  int next;
  Ring() : next(0) {
    for (int i = 0; i < N; ++i) items[i] = T(0);
  }
  void push(const T &item) {
    items[next] = item;
    next = (next + 1) % N;
  }
  T sum() const {
    T total = T(0);
    for (int i = 0; i < N; ++i) total += items[i];
    return total;
  }
};

enum class Wall { none, floor, ceiling };

class Box {
public:
  Box(float low, float high) : low_(low), high_(high) {}
  Wall touches(float height) const {
    if (height < low_) return Wall::floor;
    return height > high_ ? Wall::ceiling : Wall::none;
  }
  float clamped(float height) const { return clamp(height, low_, high_); }

private:
  float low_, high_;
};

} // namespace geometry

namespace physics {
using geometry::squared;
constexpr constant float drag = 0.02f;

struct Force {
  float4 direction;
  float strength;
  Force operator+(const Force &other) const {
    return Force{direction + other.direction, strength + other.strength};
  }
};

template <typename Vector> class Body {
public:
  Body(Vector position, Vector velocity) : position_(position), velocity_(velocity) {}
  void apply(const Force &force, float dt) {
    velocity_ += force.direction * force.strength * dt;
    velocity_ -= velocity_ * drag;
  }
  template <typename Step> void advance(int steps, Step step) {
    for (int i = 0; i < steps; ++i) position_ = step(position_, velocity_);
  }
  float height(float offset) const {
    float scale = position_.w == 0.0f ? 1.0f : position_.w;
    auto upper = position_.xyz.hi;
    return upper.x / scale + offset;
  }
  float energy(float mass) const { return 0.5f * mass * squared(length(velocity_)); }
  void bounce() { velocity_.z = -velocity_.z; }
  const Vector &position() const { return position_; }

private:
  Vector position_;
  Vector velocity_;
};
} // namespace physics

static physics::Force gather(global const float4 *wells, int count, float4 at) {
  physics::Force total{(float4)(0.0f), 0.0f};
  for (int i = 0; i < count; ++i) {
    float4 offset = wells[i] - at;
    float distance = fmax(length(offset), 0.01f);
    total = total + physics::Force{offset / distance, 1.0f / geometry::squared(distance)};
  }
  return total;
}

kernel void simulate(global float4 *positions, global const float4 *velocities,
                     global const float4 *wells, global float *energies, int count, float dt) {
  const size_t id = get_global_id(0);
  physics::Body<float4> body(positions[id], velocities[id]);
  geometry::Box box(0.0f, 100.0f);
  geometry::Ring<float, 4> history;
  auto euler = [dt](float4 p, float4 v) { return p + v * dt; };
  for (int frame = 0; frame < 8; ++frame) {
    body.apply(gather(wells, count, body.position()), dt);
    body.advance(2, euler);
    switch (box.touches(body.height(static_cast<float>(frame) * 0.001f))) {
    case geometry::Wall::none:
      break;
    default:
      body.bounce();
    }
    history.push(body.energy(1.0f));
  }
  positions[id] = body.position();
  energies[id] = history.sum() / 4;
}
