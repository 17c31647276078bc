#include "attribution/tracing/graph_experiments.hpp"

#include <numeric>

#include "attribution/groups/group_check.hpp"

namespace mechgraph {
namespace {

constexpr Index likely_tokens = 100;
/// The lowered tokens are the first few among the likeliest.
constexpr Index lowered_candidates = 30;
constexpr Index lowered_tokens = 3;

std::vector<TokenId> most_lowered(std::span<const float> changes, const std::vector<Index>& tokens) {
  std::vector<Index> order(std::min(lowered_candidates, std::ssize(tokens)));
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](Index i) { return changes[i]; });
  std::vector<TokenId> lowered;
  for (const Index i : order) {
    if (changes[i] < 0 && std::ssize(lowered) < lowered_tokens) lowered.push_back(static_cast<TokenId>(tokens[i]));
  }
  return lowered;
}

}  // namespace

GraphExperiments::GraphExperiments(ReplacementModel& model, const PromptTrace& trace, const GroupedGraph& grouped,
                                   Frozen frozen)
    : model_(&model),
      trace_(&trace),
      grouped_(&grouped),
      frozen_(frozen),
      likely_(to_vector<Index>(
          std::get<1>(trace.probabilities.topk(std::min(likely_tokens, trace.probabilities.numel()))))) {}

Ragged<float> GraphExperiments::logit_changes(const Tensor& states, const std::vector<Index>& tokens) const {
  Ragged<float> rows;
  rows.push_back_in_pieces(to_vector<float>(states.sub(trace_->final_state).mm(model_->logit_vectors(tokens).t())),
                           tokens.size());
  return rows;
}

std::vector<GraphExperiments::Outcome> GraphExperiments::run(const std::vector<Intervention>& interventions,
                                                             const Vocabulary& vocabulary) const {
  const AttributionGraph& graph = grouped_->graph;
  std::vector<Index> explained;
  for (const GraphNode& node : std::span(graph.nodes).subspan(graph.nodes_of(GraphNode::Kind::logit).begin))
    explained.push_back(node.index);
  const Tensor states = intervened_states(*model_, *trace_, interventions, frozen_);
  const Ragged<float> of_explained = logit_changes(states, explained);
  const Ragged<float> of_likely = logit_changes(states, likely_);
  const Tensor probabilities = model_->probabilities(states).cpu();
  std::vector<std::optional<std::vector<double>>> predicted(interventions.size());
#pragma omp parallel for schedule(dynamic)
  for (std::size_t i = 0; i < interventions.size(); ++i)
    predicted[i] = predicted_change(graph, interventions[i], frozen_.mlps);

  std::vector<Outcome> outcomes;
  for (const std::optional<std::vector<double>>& prediction : predicted) {
    const Index i = std::ssize(outcomes);
    const auto top = probabilities[i].argmax().item<TokenId>();
    outcomes.push_back(
        {{{"features", interventions[i].size()},
          {"predicted", prediction ? Json(*prediction) : Json()},
          {"true", of_explained[i]},
          {"probabilities", to_vector<float>(probabilities[i].index_select(0, to_tensor(explained, {})))},
          {"token", vocabulary.text(top)},
          {"probability", probabilities[i][top].item<float>()}},
         most_lowered(of_likely[i], likely_)});
  }
  return outcomes;
}

Json GraphExperiments::check(Index features) const {
  std::vector<Index> nodes = kept_features(grouped_->graph, grouped_->influence, grouped_->pruned);
  nodes.resize(std::min(features, std::ssize(nodes)));
  if (nodes.empty() || grouped_->supernodes.empty()) return {};
  std::vector<Intervention> ablations;
  ablations.reserve(nodes.size());
  for (const Index node : nodes) ablations.push_back(scaled_features(grouped_->graph, {node}, 0));
  return check_groups(subset(grouped_->graph.nodes, nodes), subset(grouped_->labels, nodes),
                      logit_changes(intervened_states(*model_, *trace_, ablations, frozen_), likely_));
}

}  // namespace mechgraph
