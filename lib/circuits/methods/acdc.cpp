#include "circuits/methods/acdc.hpp"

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

/// A step is one destination.
class Acdc : public Method {
 public:
  Acdc(Problem problem, const AcdcSettings& settings)
      : problem_(std::move(problem)),
        threshold_(settings.threshold),
        prompts_(problem_.training.first(std::min<Index>(settings.prompts, std::ssize(problem_.training)))),
        summed_loss_(problem_.model->hold(problem_.share(prompts_), settings.loss)),
        order_(destination_order(problem_.graph(), settings.shuffle_heads, problem_.seed)),
        gates_(problem_.allowed.gates()),
        scores_(gates_.size()) {}

  Index steps() const override { return std::ssize(order_); }
  std::optional<Standing> step(Index number) override;
  Discovery result() const override { return {Circuit::where_positive(gates_), scores_}; }
  std::vector<std::span<float>> state() override { return {gates_, scores_}; }

 private:
  double loss() const { return problem_.team_mean({summed_loss_(gates_), {}}, std::ssize(prompts_)).loss; }

  Problem problem_;
  double threshold_;
  Prompts prompts_;
  std::function<double(const Gates&)> summed_loss_;
  std::vector<Index> order_;
  Gates gates_;
  std::vector<float> scores_;
};

std::optional<Standing> Acdc::step(Index number) {
  const EdgeGraph& graph = problem_.graph();
  const Range edges = graph.edges_into(order_[number]);
  if (!reaches_logits(graph, gates_)[graph.node_of(order_[number])]) {
    // None of these can change the loss.
    std::fill_n(gates_.begin() + edges.begin, edges.size(), 0);
    return std::nullopt;
  }
  double baseline = loss();
  for (Index edge = edges.end - 1; edge >= edges.begin; --edge) {
    if (gates_[edge] == 0) continue;
    gates_[edge] = 0;
    const double without = loss();
    scores_[edge] = static_cast<float>(without - baseline);
    if (without - baseline < threshold_) {
      baseline = without;
    } else {
      gates_[edge] = 1;
    }
  }
  return Standing{baseline, result().circuit.size()};
}

}  // namespace

Options AcdcSettings::options() {
  return {number_option("acdc.threshold", threshold, 1e-9, 1e6, "an edge stays if the loss rises this much without it"),
          integer_option("acdc.prompts", prompts, 1, 4096, "training prompts to use, all in one batch"),
          loss_option("acdc.loss", loss, {Loss::kl, Loss::task, Loss::logit_diff}),
          flag_option("acdc.shuffle-heads", shuffle_heads,
                      "visit each layer's heads in an order drawn from the seed; runs after the first always do")};
}

std::unique_ptr<Method> make_acdc(const Problem& problem, const AcdcSettings& settings) {
  return std::make_unique<Acdc>(problem, settings);
}

}  // namespace mechgraph
