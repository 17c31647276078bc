#include "effects/pipeline/node_curve.hpp"

#include "circuits/pipeline/experiment.hpp"

namespace mechgraph {
namespace {

/// With `keeps`, it ablates all but the nodes, and otherwise only them.
FeatureAblation around_nodes(const Effects& effects, Index first_dictionary, Ablation ablation,
                             std::span<const RankedTerm> nodes, bool keeps) {
  FeatureAblation result{ablation};
  for (Index i = first_dictionary; keeps && i < std::ssize(effects.features); ++i)
    result.parts[i] = {std::vector<bool>(effects.features[i].size(), true), true};
  for (const RankedTerm& node : nodes) {
    AblatedPart& part = result.parts[node.dictionary];
    part.features.resize(effects.features[node.dictionary].size());
    if (node.number == error_term) {
      part.error = !keeps;
    } else {
      part.features[node.number] = !keeps;
    }
  }
  return result;
}

/// 1, 2, 5, 10, ..., and last all.
std::vector<Index> node_counts(Index all) {
  std::vector<Index> counts;
  for (Index power = 1; power < all; power *= 10) {
    for (const Index count : {power, 2 * power, 5 * power}) {
      if (count < all) counts.push_back(count);
    }
  }
  counts.push_back(all);
  return counts;
}

/// The first ablated dictionary for each choice of the first block, the preferred one first.
std::vector<Index> first_dictionaries(const FeatureExperiment& experiment) {
  const auto& members = experiment.dictionaries().members();
  const std::optional<Index> given = experiment.settings().curve_first_block;
  const Index block = given.value_or(
      std::min(experiment.dictionaries().model().architecture.layers() / 3, members.back().hook().layer));
  const Index first = std::ranges::count_if(members, [&](const auto& member) { return member.hook().layer < block; });
  return given || first == 0 ? std::vector{first} : std::vector<Index>{first, 0};
}

}  // namespace

NodeCurve measure_node_curve(Output& out, FeatureExperiment& experiment, const Effects& effects, Prompts of_effects,
                             const std::string& split_of_effects) {
  const Ablation ablation = experiment.settings().curve_ablation;
  const std::vector<Prompt> of_test = experiment.prompts_of(Split::test, experiment.settings().curve_prompts);
  const Prompts prompts = of_test.empty() ? of_effects : Prompts(of_test);
  NodeCurve curve{of_test.empty() ? split_of_effects : "test", ablation_names[static_cast<std::size_t>(ablation)],
                  std::ssize(prompts)};

  const std::vector<Index> choices = first_dictionaries(experiment);
  std::vector<FeatureAblation> ablations{{ablation}};
  for (const Index choice : choices) ablations.push_back(around_nodes(effects, choice, ablation, {}, true));
  const std::vector<double> ends = experiment.measure(out, "curve-ends", prompts, ablations);
  curve.full = ends[0];
  curve.empty = ends[1];
  const Index first = curve.has_sound_denominator() ? choices.front() : choices.back();
  if (first != choices.front()) curve.empty = ends.back();
  curve.first_block = experiment.dictionaries().members()[first].hook().layer;
  if (!curve.has_sound_denominator()) return curve;

  const std::vector<RankedTerm> nodes = effects.ranked(true, first);
  const std::vector<RankedTerm> features = effects.ranked(false, first);
  const std::vector<Index> counts = node_counts(std::ssize(nodes));
  ablations.clear();
  for (const Index count : counts) {
    for (const auto& [ranked, keeps] : {std::pair{&nodes, true}, {&features, true}, {&nodes, false}})
      ablations.push_back(around_nodes(effects, first, ablation,
                                       std::span(*ranked).first(std::min(count, std::ssize(*ranked))), keeps));
  }
  std::vector<double> shares = experiment.measure(out, "curve", prompts, ablations);
  for (double& share : shares) share = (share - curve.empty) / (curve.full - curve.empty);
  for (std::size_t i = 0; i < counts.size(); ++i)
    curve.points.push_back({counts[i], shares[3 * i], shares[3 * i + 1], shares[3 * i + 2]});
  return curve;
}

}  // namespace mechgraph
