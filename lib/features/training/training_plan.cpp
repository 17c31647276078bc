#include "features/training/training_plan.hpp"

#include "features/training/trainer.hpp"

namespace mechgraph {
namespace {

/// One core's time for each parameter in each step on a CPU: its gradient, and Adam.
constexpr double seconds_per_update = 5e-9;

/// With the trained dictionaries of a pass spliced in. As in the job, it is left out if it does not fit.
void add_loss_recovered(PlannedPass pass, Index tokens, const Machine& machine, JobCost& cost) try {
  std::vector<PassMember> members;
  Index weights = 0;
  for (std::size_t i = 0; i < pass.recipes.size(); ++i) {
    const DictionaryConfig& config = pass.dictionaries[i];
    members.push_back(PassMember::encoding(pass.recipes[i], "a trained dictionary", config, machine.device));
    members.back().stays = true;
    weights += config.d_sae * (config.d_in + config.output_width()) * Index{sizeof(float)};
  }
  pass.kind = PassKind::splicing;
  pass.plan = plan_pass(*pass.model, members, machine.device, pass.kind);
  Work work = pass.work("loss recovered", static_cast<double>(tokens), machine, cost);
  // The host keeps the weights that are to be written.
  work.host_bytes += weights;
  cost.add(machine, work);
} catch (const InputError& error) {
  cost.add_note(fmt::format("The loss recovered will be left out: {}.", error.what()));
}

}  // namespace

BufferRounds::BufferRounds(const TrainingSize& size, const TrainerSettings& settings) {
  const Index rounds = ceil_div(size.tokens, settings.buffer_tokens * size.ranks);
  round_tokens = ceil_div(size.tokens, rounds * size.ranks);
  // A corpus that fits the buffers goes through the model once, and all passes are made over those.
  count = rounds == 1 ? 1 : settings.passes;
}

PassMember training_member(const Trainee& trainee, const TrainingSize& size, const Device& device) {
  const TrainerSettings& settings = trainee.trainer;
  const LearnerShape shape = learner_shape(trainee.model.architecture, trainee.recipe, settings);
  const Index row = (shape.d_in + shape.d_out.value_or(0)) * Index{sizeof(float)};
  // A round ends with a whole segment.
  const Index tokens = std::min(BufferRounds(size, settings).round_tokens + segment_tokens, size.training_tokens);
  if (settings.latents < size.ranks)
    bad_input("--train.latents is {}, and each of the {} ranks needs one", settings.latents, size.ranks);
  // Each of a rank's parameters has its gradient and Adam's two moments. With several ranks, the whole dictionary is
  // put together beside those at the end, and on the root's host the whole state for each checkpoint.
  const Index whole = (device.traits().is_accelerator ? 1 : 3) * shape.parameters();
  const Index floats = 4 * ceil_div(shape.parameters(), size.ranks) + (size.ranks == 1 ? 0 : whole);
  return {.recipe = trainee.recipe,
          .name = fmt::format("the training at {}, with its --train.latents and --train.buffer-tokens", trainee.title),
          .held_bytes = floats * Index{sizeof(float)},
          .passing_bytes = (settings.latents + (4 + 2 * std::ssize(shape.inner_widths)) * settings.batch) * row,
          .d_sae = settings.latents,
          .stays = true,
          .buffer_bytes = tokens * row};
}

void add_training_cost(const std::vector<const Trainee*>& trainees, const TrainingSize& size, bool has_whole_model,
                       const Machine& machine, JobCost& cost) {
  const Architecture& model = trainees.front()->model.architecture;
  const TrainerSettings& settings = trainees.front()->trainer;
  std::vector<PassMember> members(trainees.size());
  std::ranges::transform(trainees, members.begin(),
                         [&](const Trainee* each) { return training_member(*each, size, machine.device); });
  const Ragged<Index> passes = plan_passes(model, members, machine.device);
  const double learnt = static_cast<double>(size.training_tokens) * settings.passes;
  const Index held_out = size.tokens - size.training_tokens;
  double checkpoints = 0;
  for (Index number = 0; number < passes.rows(); ++number) {
    PlannedPass pass{&model};
    std::vector<PassMember> together;
    std::vector<LearnerShape> shapes;
    double parameters = 0;
    for (const Index place : passes[number]) {
      together.push_back(members[place]);
      pass.recipes.push_back(trainees[place]->recipe);
      shapes.push_back(learner_shape(model, trainees[place]->recipe, trainees[place]->trainer));
      parameters += static_cast<double>(shapes.back().parameters());
    }
    pass.plan = plan_pass(model, together, machine.device);
    const double read = static_cast<double>(size.training_tokens) * BufferRounds(size, settings).count + held_out;
    Work work = pass.work("train", read, machine, cost);
    for (const LearnerShape& shape : shapes)
      work.flop += (learnt + held_out) * encoder_flop(pass.dictionaries.emplace_back(config_of(shape)));
    work.host_bytes = reading_bytes(model, pass.dictionaries, machine.device);
    if (!machine.has_gpu()) work.core_seconds = seconds_per_update * parameters * learnt / settings.batch;
    // Each dictionary keeps the hash of every row that it was trained on.
    const double row_hashes = 8.0 * std::ssize(together) * size.training_tokens / pass.recipes.front().context_size;
    work.disk_bytes = parameters * sizeof(float) + row_hashes;
    cost.add(machine, work);
    // They have Adam's two moments too, and one is replaced at a time.
    checkpoints = std::max(checkpoints, 3 * parameters * sizeof(float) * (1 + 1.0 / std::ssize(together)));
    if (has_whole_model)
      add_loss_recovered(pass, std::min(trainees.front()->resolved.loss_tokens, held_out), machine, cost);
  }
  cost.add_passing_files("checkpoints", std::llround(checkpoints));
}

}  // namespace mechgraph
