#include <ATen/ops/linalg_pinv.h>
#include <ATen/ops/ones.h>
#include <ATen/ops/stack.h>

#include <numeric>

#include "attribution/dense_dictionary.hpp"
#include "circuits/masked/oracle.hpp"
#include "engine/effects/edge_splitter.hpp"
#include "engine/self_check/random_model.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"

namespace mechgraph {
namespace {

class EdgeTerms : public testing::TestWithParam<std::tuple<SmallModel, Ablation>> {
 protected:
  EdgeTerms() {
    Random random(1, "edges");
    for (Index edge = 0; edge < graph.edges(); ++edge) {
      const Index source = graph.source_of(edge);
      circuit.set(edge, random.uniform() < 0.6);
      const Index terms = source == 0 ? architecture.vocabulary : DenseDictionary::features;
      if (circuit.has(edge))
        bundles.push_back({source, {graph.destination_of(edge)}, layout.take(terms), layout.take(Bundle::parts).begin});
    }
    dictionaries[2].recipe.folding = {true, true};
  }

  /// Fills `sums` and `patterns`, and returns the scores.
  std::vector<float> split(const Device& device, Index steps, const FitPlaces& fit = {}) {
    MaskedModel model(checkpoint, device);
    std::vector<float> means = model.sum_outputs(paired_prompts);
    for (float& mean : means) mean /= 11;
    model.set_ablation(ablation, means);
    eap_ig = model.integrated_gradient(paired_prompts, circuit.gates(), circuit, Loss::logit_diff, steps).gates;
    EdgeSplitter splitter(checkpoint, model, placed(dictionaries, checkpoint, device), device);
    splitter.load(paired_prompts);
    sums.assign(layout.size(), 0);
    patterns = splitter.patterns(circuit.gates(), 3);
    return splitter.add_terms(circuit.gates(), bundles, steps, fit, sums);
  }

  /// What a source's dictionary reads, from the oracle's outputs. A head's output tells its `hook_z`.
  Tensor read_in(const oracle::Pass& pass, Index source) const {
    const Hook hook = hook_of_source(graph, source);
    if (hook.point == Hook::Point::mlp_out) return pass.outputs[source];
    const BlockWeights block = checkpoint.block(hook.layer);
    const Tensor value_bias = at::cat(oracle::value_biases_of(block, *architecture.blocks[hook.layer].attention()));
    const Tensor share = value_bias.matmul(block.mixer_out.weight).add(block.mixer_out.bias).div(graph.shape().heads);
    std::vector<Tensor> heads;
    for (const Tensor& rows : block.mixer_out.weight.chunk(graph.shape().heads))
      heads.push_back(
          pass.outputs[graph.head_source(hook.layer, std::ssize(heads))].sub(share).mm(at::linalg_pinv(rows)));
    return hook.layer == 0 ? at::cat(heads, 1).add(value_bias) : at::cat(heads, 1);
  }

  /// Each feature's decoder row, as this source writes it to the stream.
  Tensor directions(const DenseDictionary& dictionary, Index source) const {
    const Hook hook = dictionary.recipe.hook;
    if (hook.point == Hook::Point::mlp_out) return dictionary.decoder();
    const Index head = source - graph.head_source(hook.layer, 0);
    return dictionary.decoder().chunk(graph.shape().heads, 1)[head].mm(
        checkpoint.block(hook.layer).mixer_out.weight.chunk(graph.shape().heads)[head].to(at::kDouble));
  }

  const Ablation ablation = std::get<1>(GetParam());
  const Architecture architecture = small_architecture(std::get<0>(GetParam()), 48);
  const Checkpoint checkpoint = random_checkpoint(architecture);
  const EdgeGraph graph{shape_of(architecture)};
  /// The last MLP has none.
  std::vector<DenseDictionary> dictionaries{{{{0, Hook::Point::z}}, architecture},
                                            {{{0, Hook::Point::mlp_out}}, architecture},
                                            {{{1, Hook::Point::z}}, architecture}};
  Circuit circuit{graph, false};
  SumLayout layout;
  std::vector<Bundle> bundles;
  std::vector<double> sums;
  std::vector<float> eap_ig;
  Tensor patterns;
};

TEST_P(EdgeTerms, SumToTheScoresOfEapIg) {
  for (const bool centers : {false, !architecture.rms_norm}) {
    dictionaries[1].recipe.center = centers;
    for (const Device& device : devices()) {
      const std::vector<float> scores = split(device, 3);
      EXPECT_GT(std::ranges::max(scores), 0.05);
      for (const Bundle& bundle : bundles) {
        const Index edge = graph.edges_into(bundle.destinations[0]).begin + bundle.source;
        const std::span<double> terms = part(sums, bundle.terms);
        const double features = std::accumulate(terms.begin(), terms.end(), 0.0);
        const double tolerance = 2e-4 * (1 + std::abs(features));
        EXPECT_NEAR(scores[edge], -eap_ig[edge], tolerance);
        EXPECT_NEAR(sums[bundle.totals + Bundle::features], features, 1e-9);
        EXPECT_NEAR(features + sums[bundle.totals + Bundle::error] + sums[bundle.totals + Bundle::bias], scores[edge],
                    tolerance)
            << graph.edge_name(edge);
      }
    }
  }
}

class PlainEdgeTerms : public EdgeTerms {};

TEST_P(PlainEdgeTerms, AreEachFeaturesOutputTimesTheGradient) {
  const bool has_corrupt = ablation == Ablation::interchange;
  const Tensor gates = to_tensor(circuit.gates(), {}).requires_grad_();
  std::map<const Bundle*, Tensor> expected;
  Reconstruction fit;
  for (const Prompt& prompt : paired_prompts) {
    const oracle::Pass corrupt = oracle::run(checkpoint, prompt.corrupt, at::ones({graph.edges()}));
    const std::vector<Tensor> replacements = has_corrupt ? corrupt.outputs : std::vector<Tensor>();
    const oracle::Pass pass = oracle::run(checkpoint, prompt.tokens, gates, replacements);
    // The one point of EAP-IG is the corrupt prompt's embedding under interchange, and else the prompt's.
    const oracle::Pass point =
        oracle::run(checkpoint, prompt.tokens, gates, replacements, has_corrupt ? replacements[0] : Tensor());
    oracle::loss(Loss::logit_diff, prompt, point.logits, {}).neg().backward();
    for (const Bundle& bundle : bundles) {
      if (bundle.source == 0 || bundle.source == graph.mlp_source(1)) continue;
      const DenseDictionary& dictionary = *std::ranges::find(dictionaries, hook_of_source(graph, bundle.source),
                                                             [](const auto& each) { return each.recipe.hook; });
      const Tensor codes = dictionary.encode(read_in(pass, bundle.source))
                               .sub(dictionary.encode(read_in(corrupt, bundle.source)), has_corrupt ? 1 : 0);
      const Tensor terms = point.carried[graph.edges_into(bundle.destinations[0]).begin + bundle.source]
                               .grad()
                               .to(at::kDouble)
                               .mm(directions(dictionary, bundle.source).t())
                               .mul(codes)
                               .sum(0);
      expected[&bundle] = expected.contains(&bundle) ? expected[&bundle].add(terms) : terms;
    }
    const Tensor read = dictionaries[2].prepared(read_in(pass, graph.head_source(1, 0)));
    fit.add({static_cast<double>(read.size(0)),
             dictionaries[2].error(dictionaries[2].encode(read), read).square().sum().item<double>(),
             read.square().sum().item<double>(), to_vector<double>(read.sum(0))});
  }
  const FitPlaces places{{{1, Hook::Point::z}, layout.take(fit_size(dictionaries[2].config))}};
  std::vector<Tensor> all_patterns;
  for (const Device& device : devices()) {
    split(device, 1, places);
    for (const auto& [bundle, terms] : expected) {
      const std::vector<double> found(&sums[bundle->terms.begin], &sums[bundle->terms.end]);
      EXPECT_THAT(found, testing::Pointwise(testing::DoubleNear(2e-4), to_vector<double>(terms)))
          << graph.node_name(bundle->source);
    }
    EXPECT_NEAR(Reconstruction::unflatten(part(sums, places.begin()->second)).explained_variance(),
                fit.explained_variance(), 1e-3);
    all_patterns.push_back(patterns);
  }

  const oracle::Pass corrupt = oracle::run(checkpoint, paired_prompts[0].corrupt, at::ones({graph.edges()}));
  const oracle::Pass pass =
      oracle::run(checkpoint, paired_prompts[0].tokens, gates, has_corrupt ? corrupt.outputs : std::vector<Tensor>());
  for (const Tensor& found : all_patterns)
    EXPECT_LT(relative_error(found.flatten(0, 1), at::stack(pass.patterns).detach()), 1e-4);
}

using enum SmallModel;
INSTANTIATE_TEST_SUITE_P(, EdgeTerms,
                         testing::Combine(testing::Values(gpt2, gpt_neox, llama, gemma2, olmo, gpt_oss, gemma4),
                                          testing::Values(Ablation::zero, Ablation::interchange, Ablation::mean)));
INSTANTIATE_TEST_SUITE_P(, PlainEdgeTerms,
                         testing::Combine(testing::Values(gpt2, llama, gemma2, gemma4),
                                          testing::Values(Ablation::zero, Ablation::interchange)));

}  // namespace
}  // namespace mechgraph
