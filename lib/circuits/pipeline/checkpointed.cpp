#include "circuits/pipeline/checkpointed.hpp"

#include <algorithm>
#include <array>

#include "base/progress.hpp"
#include "io/safetensors.hpp"
#include "job/save_points.hpp"

namespace mechgraph {
namespace {

/// The standings of a search, in a fixed number of stretches, so that a checkpoint can hold them.
class Curve {
 public:
  explicit Curve(Index steps) : stretch_(std::max<Index>(ceil_div(steps, points), 1)), steps_(steps) {}

  void add(Index step, const Standing& standing) {
    losses_[step / stretch_] += static_cast<float>(standing.loss);
    counts_[step / stretch_] += 1;
    edges_[step / stretch_] = static_cast<float>(standing.edges);
  }

  std::vector<CurvePoint> result() const {
    std::vector<CurvePoint> curve;
    for (Index i = 0; i < points; ++i) {
      if (counts_[i] == 0) continue;
      curve.push_back({std::min((i + 1) * stretch_, steps_), losses_[i] / counts_[i], static_cast<Index>(edges_[i])});
    }
    return curve;
  }

  std::vector<std::span<float>> state() { return {losses_, counts_, edges_}; }

 private:
  static constexpr Index points = 100;
  Index stretch_, steps_;
  std::array<float, points> losses_{}, counts_{}, edges_{};
};

void read_checkpoint(const Path& path, const std::vector<std::span<float>>& arrays) {
  const SafetensorsFile file(path);
  for (std::size_t i = 0; i < arrays.size(); ++i) {
    file.require_shape(std::to_string(i), {std::ssize(arrays[i])});
    file.read(std::to_string(i), std::as_writable_bytes(arrays[i]));
  }
}

void write_checkpoint(const Target& file, const std::vector<std::span<float>>& arrays) {
  std::vector<NamedFloats> tensors;
  tensors.reserve(arrays.size());
  for (const std::span<float> array : arrays)
    tensors.push_back({std::to_string(tensors.size()), {std::ssize(array)}, array});
  write_safetensors(file, tensors);
}

}  // namespace

Discovery run_checkpointed(Method& method, const CheckpointPlan& plan, const std::string& label) {
  // Kept as a float for the checkpoint. No method has more steps than a float counts exactly.
  float steps_done = 0;
  Curve curve(method.steps());
  // A step may move the method's arrays, so each use asks for them anew.
  const auto state = [&] {
    std::vector<std::span<float>> arrays = method.state();
    std::ranges::copy(curve.state(), std::back_inserter(arrays));
    arrays.emplace_back(&steps_done, 1);
    return arrays;
  };

  plan.team.on_root([&] {
    if (!std::filesystem::exists(plan.file.path)) return;
    read_checkpoint(plan.file.path, state());
    note(fmt::format("{}: resuming after step {}", label, steps_done));
  });
  for (const std::span<float> array : state()) plan.team.broadcast(array);

  Progress progress(label, "steps", method.steps(), static_cast<Index>(steps_done));
  SavePoints saves(plan.team, plan.every_steps,
                   [&] { plan.team.on_root([&] { write_checkpoint(plan.file, state()); }); });
  for (auto step = static_cast<Index>(steps_done); step < method.steps() && !method.is_finished(); ++step) {
    const std::optional<Standing> standing = method.step(step);
    if (standing) curve.add(step, *standing);
    progress.advance(1, standing ? fmt::format("loss {:.3f}, {} edges", standing->loss, standing->edges) : "");
    steps_done = static_cast<float>(step + 1);
    saves.after_step(step + 1 == method.steps() || method.is_finished());
  }
  Discovery found = method.result();
  found.curve = curve.result();
  return found;
}

}  // namespace mechgraph
