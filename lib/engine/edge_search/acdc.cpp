#include "engine/edge_search/acdc.hpp"

#include <numeric>

#include "base/random.hpp"

namespace mechgraph {
namespace {

/// Last to first: a layer's MLP, then its heads, each with v, q and k.
std::vector<Index> destination_order(const EdgeGraph& graph, bool shuffle_heads, Index seed) {
  std::vector<Index> order{graph.logits()};
  std::vector<Index> heads(graph.shape().heads);
  std::iota(heads.rbegin(), heads.rend(), 0);
  for (Index layer = graph.shape().layers - 1; layer >= 0; --layer) {
    order.push_back(graph.mlp_destination(layer));
    if (shuffle_heads) Random(seed, "heads", layer).shuffle(heads);
    for (const Index head : heads) {
      for (const HeadInput input : {HeadInput::v, HeadInput::q, HeadInput::k}) {
        order.push_back(graph.head_destination(layer, input, head));
      }
    }
  }
  return order;
}

/// ACDC as a `Method`, with one step for each destination.
class Acdc : public Method {
 public:
  Acdc(Problem problem, const AcdcSettings& settings)
      : problem_(std::move(problem)),
        settings_(settings),
        prompts_(problem_.training.first(std::min<Index>(settings.prompts, std::ssize(problem_.training)))),
        order_(destination_order(problem_.graph(), settings.shuffle_heads, problem_.seed)),
        gates_(problem_.allowed.gates()),
        scores_(gates_.size()),
        effects_(settings.blocks ? gates_.size() : 0) {
    if (settings.blocks) problem_.model->remember(problem_.share(prompts_), settings.loss == Loss::kl);
    hold();
  }

  Index steps() const override { return std::ssize(order_); }
  std::optional<Standing> step(Index number) override;
  Discovery result() const override { return {Circuit::where_positive(gates_), scores_}; }
  std::vector<std::span<float>> state() override {
    if (settings_.blocks) return {gates_, scores_, effects_};
    return {gates_, scores_};
  }

 private:
  void hold() { summed_loss_ = problem_.model->hold(problem_.share(prompts_), settings_.loss); }
  void measure_effects();
  /// The edges into a destination, in the order in which they are tried.
  std::vector<Index> candidates(Index destination) const;
  /// Tries blocks of edges. Returns the loss without the edges that went.
  double remove_in_blocks(std::span<const Index> all);
  /// The same for exact ACDC, which tries each edge alone.
  double remove_one_by_one(std::span<const Index> all);
  std::vector<float> losses(std::span<const Gates> trials) const {
    return problem_.team_mean({0, summed_loss_(trials)}, std::ssize(prompts_)).gates;
  }
  double loss() const { return losses({&gates_, 1}).front(); }

  Problem problem_;
  AcdcSettings settings_;
  Prompts prompts_;
  MaskedModel::Held summed_loss_;
  std::vector<Index> order_;
  Gates gates_;
  std::vector<float> scores_;
  /// With blocks: the magnitude of each edge's gradient, as of the start of this layer.
  std::vector<float> effects_;
};

void Acdc::measure_effects() {
  // Near the full model the KL has no gradient.
  const Gradient gradient = problem_.mean_gradient(prompts_, gates_, Circuit::where_positive(gates_), Loss::logit_diff);
  std::ranges::transform(gradient.gates, effects_.begin(), [](float effect) { return std::abs(effect); });
  hold();
}

std::vector<Index> Acdc::candidates(Index destination) const {
  const Range edges = problem_.graph().edges_into(destination);
  std::vector<Index> on;
  for (Index edge = edges.end - 1; edge >= edges.begin; --edge) {
    if (gates_[edge] != 0) on.push_back(edge);
  }
  if (settings_.blocks) std::ranges::stable_sort(on, {}, [&](Index edge) { return effects_[edge]; });
  return on;
}

std::optional<Standing> Acdc::step(Index number) {
  const EdgeGraph& graph = problem_.graph();
  const Index destination = order_[number];
  const Range edges = graph.edges_into(destination);
  const bool starts_layer =
      number == 0 || destination == graph.mlp_destination(graph.layer_of_destination(destination));
  if (settings_.blocks && starts_layer) measure_effects();
  if (!reaches_logits(graph, gates_)[graph.node_of(destination)]) {
    // None of the edges into this destination can change the loss.
    std::fill_n(gates_.begin() + edges.begin, edges.size(), 0);
    return std::nullopt;
  }
  const std::vector<Index> tried = candidates(destination);
  const double loss_after = settings_.blocks ? remove_in_blocks(tried) : remove_one_by_one(tried);
  return Standing{loss_after, result().circuit.size()};
}

double Acdc::remove_one_by_one(std::span<const Index> all) {
  // Most edges go. So a GPU is given several trials at once, each of which assumes that the edges before it went. The
  // trials after an edge that stays are dropped.
  const std::size_t most_trials = problem_.model->is_on_accelerator() ? 32 : 1;
  double baseline = loss();
  std::size_t size = 1;
  for (std::span<const Index> left = all; !left.empty();) {
    std::vector<Gates> trials;
    for (const Index edge : left.first(std::min(size, left.size())))
      trials.emplace_back(trials.empty() ? Gates(gates_) : Gates(trials.back()))[edge] = 0;
    size = std::min(2 * size, most_trials);
    for (const double without : losses(trials)) {
      const Index edge = left.front();
      left = left.subspan(1);
      scores_[edge] = static_cast<float>(without - baseline);
      if (without - baseline >= settings_.threshold) {
        size = 1;
        break;
      }
      gates_[edge] = 0;
      baseline = without;
    }
  }
  return baseline;
}

double Acdc::remove_in_blocks(std::span<const Index> all) {
  double baseline = loss();
  std::size_t size = all.size();
  for (std::span<const Index> left = all; !left.empty();) {
    const std::span<const Index> block = left.first(std::min(size, left.size()));
    for (const Index edge : block) gates_[edge] = 0;
    const double without = loss();
    const bool goes = without - baseline < settings_.threshold;
    for (const Index edge : block) {
      scores_[edge] = static_cast<float>((without - baseline) / std::ssize(block));
      gates_[edge] = goes ? 0 : 1;
    }
    if (goes) baseline = without;
    if (goes || block.size() == 1) {
      left = left.subspan(block.size());
      size = goes ? std::min(2 * block.size(), (left.size() + 1) / 2) : 1;
    } else {
      size = block.size() / 2;
    }
  }
  return baseline;
}

}  // namespace

Options AcdcSettings::options() {
  return {number_option("acdc.threshold", threshold, 1e-9, 1e6, "an edge stays if the loss rises this much without it"),
          integer_option("acdc.prompts", prompts, 1, 4096, "training prompts to use, all in one batch"),
          loss_option("acdc.loss", loss, {Loss::kl, Loss::task, Loss::logit_diff}),
          flag_option("acdc.shuffle-heads", shuffle_heads,
                      "visit each layer's heads in an order drawn from the seed; runs after the first always do"),
          flag_option("acdc.blocks", blocks, "remove harmless edges many at a time, which is faster but not exact")};
}

std::unique_ptr<Method> make_acdc(const Problem& problem, const AcdcSettings& settings) {
  return std::make_unique<Acdc>(problem, settings);
}

}  // namespace mechgraph
