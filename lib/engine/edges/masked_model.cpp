#include "engine/edges/masked_model.hpp"

#include <ATen/ops/stack.h>

#include <cmath>
#include <numeric>

#include "base/error.hpp"
#include "engine/edges/batch_runner.hpp"

namespace mechgraph {
namespace {

/// Sorted prompts share more of their beginnings.
std::vector<Index> sorted_order(Prompts prompts) {
  std::vector<Index> order(prompts.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index i) -> const Prompt& { return prompts[i]; });
  return order;
}

}  // namespace

double Outcome::task_loss() const {
  return std::max(-logit_diff, 0.0F) + std::log1p(std::exp(-std::abs(double{logit_diff})));
}

GraphShape shape_of(const Architecture& architecture) {
  for (const BlockSpec& block : architecture.blocks) {
    const AttentionSpec* attention = block.attention();
    if (attention == nullptr || attention->has_gate)
      bad_input(
          "this model has gated DeltaNets or gated attention, which are no nodes of a circuit. `circuit features` "
          "works on it");
  }
  const BlockSpec& first = architecture.blocks.front();
  return {architecture.layers(), first.attention()->heads, first.parallel_mlp, architecture.d_model};
}

MaskedModel::Footprint MaskedModel::footprint(const Architecture& model, const Device& device) {
  const EdgeGraph graph(shape_of(model));
  const Index d = model.d_model;
  const bool is_tuned = suits_tuned_engine(model, device);
  const Index words = model.vocabulary * d;
  const Index reversible = bytes_per_weight(device, Passes::both);
  // The embedding, the unembedding on the host, and its packed form.
  Index weights = words * ((device.traits().is_accelerator ? 1 : 2) * Index{sizeof(float)} + reversible);
  weights += model.layers() * model.layer_embedding_width() * d * device.traits().weight_bytes;
  Index inner = 0;
  for (const BlockSpec& block : model.blocks) {
    const AttentionSpec& own = *block.attention();
    const Index all_heads = own.qk_norm == AttentionSpec::QkNorm::all_heads ? own.heads + own.kv_heads : 0;
    weights += block.mlp_weights(d) * reversible + (4 * own.heads + all_heads) * own.d_head * d *
                                                       ((is_tuned ? reversible : 0) + device.traits().weight_bytes);
    inner += 3 * own.width() + block.taped_mlp_floats(d) - d + all_heads * own.width() / 2;
  }
  // Beside the engine's own sources, there may be their replacements and EAP-IG's differences.
  const Index recorded = recorded_floats(model, device);
  const Index tables = (graph.destinations() + 2 * (graph.sources() + extra_input_entries(model))) * d + recorded;
  // Autograd keeps more of each step, and whole patterns of attention.
  const Index floats =
      is_tuned ? tables + inner
               : 2 * tables + 4 * inner + (model.layers() + 3) * graph.shape().heads * BatchRunner::max_rows;
  return {weights, floats * Index{sizeof(float)}, recorded * Index{sizeof(float)}};
}

MaskedModel::MaskedModel(const Checkpoint& checkpoint, const Device& device)
    : runner_(std::make_unique<BatchRunner>(checkpoint, device)) {}

MaskedModel::~MaskedModel() = default;

const EdgeGraph& MaskedModel::graph() const {
  return runner_->graph();
}

Ablation MaskedModel::ablation() const {
  return runner_->ablation();
}

void MaskedModel::set_ablation(Ablation ablation, const std::vector<float>& means) {
  runner_->set_ablation(ablation, means);
}

std::vector<float> MaskedModel::sum_outputs(Prompts prompts) {
  std::vector<float> sum(runner_->source_entries() * graph().shape().d_model);
  for (const Range range : runner_->cut(prompts)) {
    const auto part = to_vector<float>(runner_->sum_outputs(prompts.subspan(range.begin, range.size())));
    std::ranges::transform(sum, part, sum.begin(), std::plus());
  }
  return sum;
}

std::vector<std::vector<Outcome>> MaskedModel::evaluate(Prompts prompts, const std::vector<Gates>& gates, bool with_kl,
                                                        const std::function<void(Index)>& on_progress) {
  const std::vector<Index> order = sorted_order(prompts);
  std::vector<Prompt> sorted(order.size());
  std::ranges::transform(order, sorted.begin(), [&](Index i) { return prompts[i]; });
  std::vector outcomes(gates.size(), std::vector<Outcome>(prompts.size()));
  for (const Range range : runner_->cut(sorted)) {
    runner_->load(Prompts(sorted).subspan(range.begin, range.size()), with_kl);
    for (std::size_t setting = 0; setting < gates.size(); ++setting) {
      const std::vector<Outcome> found = runner_->outcomes(gates[setting]);
      for (Index i = 0; i < range.size(); ++i) outcomes[setting][order[range.begin + i]] = found[i];
    }
    if (on_progress) on_progress(range.size());
  }
  return outcomes;
}

void MaskedModel::remember(Prompts prompts, bool with_kl) {
  runner_->remember(prompts, with_kl);
}

Gradient MaskedModel::gradient(Prompts prompts, const Gates& gates, const Circuit& wanted, Loss loss) {
  Gradient sum{0, std::vector<float>(gates.size())};
  for (const Range range : runner_->cut(prompts)) {
    runner_->load(prompts.subspan(range.begin, range.size()), has_kl(loss));
    runner_->add_gradient(gates, wanted, loss, sum);
  }
  return sum;
}

Gradient MaskedModel::integrated_gradient(Prompts prompts, const Gates& gates, const Circuit& wanted, Loss loss,
                                          Index steps) {
  Gradient sum{0, std::vector<float>(gates.size())};
  for (const Range range : runner_->cut(prompts)) {
    runner_->load(prompts.subspan(range.begin, range.size()), has_kl(loss));
    runner_->add_integrated_gradient(gates, wanted, loss, steps, sum);
  }
  return sum;
}

MaskedModel::Held MaskedModel::hold(Prompts prompts, Loss loss) {
  if (prompts.empty()) return [](std::span<const Gates> trials) { return std::vector<float>(trials.size()); };
  runner_->load(prompts, has_kl(loss));
  return [this, loss](std::span<const Gates> trials) {
    std::vector<Tensor> losses(trials.size());
    std::ranges::transform(trials, losses.begin(),
                           [&](const Gates& gates) { return runner_->summed_loss(gates, loss); });
    return to_vector<float>(at::stack(losses));
  };
}

bool MaskedModel::is_on_accelerator() const {
  return runner_->device().traits().is_accelerator;
}

}  // namespace mechgraph
