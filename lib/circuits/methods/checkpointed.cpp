#include "circuits/methods/checkpointed.hpp"

#include "base/progress.hpp"
#include "base/stop.hpp"
#include "hub/safetensors.hpp"

namespace mechgraph {

Discovery run_checkpointed(Method& method, const CheckpointPlan& plan, const std::string& label) {
  // No method has more steps than a float counts exactly.
  float steps_done = 0;
  std::vector<std::span<float>> arrays = method.state();
  arrays.emplace_back(&steps_done, 1);
  std::vector<NamedFloats> tensors;
  tensors.reserve(arrays.size());
  for (const std::span<float> array : arrays)
    tensors.push_back({std::to_string(tensors.size()), {std::ssize(array)}, array});

  if (std::filesystem::exists(plan.file)) {
    const SafetensorsFile file(plan.file);
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      file.require_shape(tensors[i].name, tensors[i].shape);
      file.read(tensors[i].name, std::as_writable_bytes(arrays[i]));
    }
    note(fmt::format("{}: resuming after step {}", label, steps_done));
  }
  Progress progress(label, "steps", method.steps(), static_cast<Index>(steps_done));
  Stopwatch since_checkpoint;
  for (auto step = static_cast<Index>(steps_done); step < method.steps(); ++step) {
    progress.advance(1, method.step(step));
    steps_done = static_cast<float>(step + 1);
    float stopping = stop_requested() ? 1 : 0;
    plan.team.sum({&stopping, 1});
    if (plan.team.rank == 0 &&
        (stopping > 0 || (step + 1) % plan.every_steps == 0 || since_checkpoint.seconds() > 60)) {
      write_safetensors(plan.file, tensors);
      since_checkpoint = {};
    }
    if (stopping > 0) throw Stopped();
  }
  return method.result();
}

}  // namespace mechgraph
