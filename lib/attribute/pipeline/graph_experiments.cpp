#include "attribute/pipeline/graph_experiments.hpp"

#include <numeric>

#include "attribute/groups/group_check.hpp"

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

GraphExperiments::GraphExperiments(ReplacementModel& model, const PromptTrace& trace, Frozen frozen)
    : model_(&model),
      trace_(&trace),
      frozen_(frozen),
      likely_(to_vector<Index>(
          std::get<1>(trace.probabilities.topk(std::min(likely_tokens, trace.probabilities.numel()))))) {}

Ragged<float> GraphExperiments::logit_changes(const Tensor& states, const Tensor& vectors) const {
  Ragged<float> rows;
  rows.push_back_in_pieces(to_vector<float>(states.sub(trace_->final_state).mm(vectors.t())), vectors.size(0));
  return rows;
}

std::vector<GraphExperiments::Outcome> GraphExperiments::run(const AttributionGraph& graph,
                                                             const std::vector<Intervention>& interventions,
                                                             const Vocabulary& vocabulary) const {
  if (interventions.empty()) return {};
  const std::vector<GraphNode> logits(graph.nodes.begin() + graph.nodes_of(GraphNode::Kind::logit).begin,
                                      graph.nodes.end());
  const std::vector<TokenId> tokens = column(logits, &GraphNode::index);
  const Tensor explained = to_tensor(std::vector<Index>(tokens.begin(), tokens.end()), {});
  const Tensor states = intervened_states(*model_, *trace_, interventions, frozen_);
  const Ragged<float> of_explained = logit_changes(states, model_->target_vectors(logits));
  const Ragged<float> of_likely = logit_changes(states, model_->logit_vectors(likely_));
  const Tensor probabilities = model_->probabilities(states).cpu();
  std::vector<std::optional<std::vector<double>>> predicted(interventions.size());
#pragma omp parallel for schedule(dynamic)
  for (std::size_t i = 0; i < interventions.size(); ++i)
    predicted[i] = predicted_change(graph, interventions[i], frozen_.mlps);

  std::vector<Outcome> outcomes;
  for (const std::optional<std::vector<double>>& prediction : predicted) {
    const Index i = std::ssize(outcomes);
    const auto top = probabilities[i].argmax().item<TokenId>();
    const std::vector<float> after = to_vector<float>(probabilities[i].index_select(0, explained));
    outcomes.push_back({{std::ssize(interventions[i]),
                         prediction,
                         {of_explained[i].begin(), of_explained[i].end()},
                         {after.begin(), after.end()},
                         vocabulary.text(top),
                         probabilities[i][top].item<float>()},
                        most_lowered(of_likely[i], likely_)});
  }
  return outcomes;
}

std::optional<GroupCheck> GraphExperiments::check(const GroupedGraph& grouped, Index features) const {
  std::vector<Index> nodes = kept_features(grouped.graph, grouped.influence, grouped.pruned);
  nodes.resize(std::min(features, std::ssize(nodes)));
  if (nodes.empty() || grouped.supernodes.empty()) return std::nullopt;
  std::vector<Intervention> ablations;
  ablations.reserve(nodes.size());
  for (const Index node : nodes) ablations.push_back(scaled_features(grouped.graph, {node}, 0));
  return check_groups(
      subset(grouped.graph.nodes, nodes), subset(grouped.labels, nodes),
      logit_changes(intervened_states(*model_, *trace_, ablations, frozen_), model_->logit_vectors(likely_)));
}

}  // namespace mechgraph
