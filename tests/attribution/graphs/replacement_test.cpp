#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

#include <numeric>

#include "engine/attribution_graph/row_sweep.hpp"
#include "engine/tracing/edge_weights.hpp"
#include "engine/tracing/intervened_pass.hpp"
#include "support/architectures.hpp"
#include "support/devices.hpp"
#include "support/files.hpp"
#include "support/plain_model.hpp"

namespace mechgraph {
namespace {

using Point = Hook::Point;
using Kind = GraphNode::Kind;

constexpr Index three_layers = 3;
constexpr Index transcoder_width = 10;
constexpr Frozen everything{true, true, true};

struct Variant {
  Point input;
  bool is_cross_layer, has_skip;
};

/// Its parameters are an architecture's place among all, and a variant.
class Replacement : public testing::TestWithParam<std::tuple<int, Variant>> {
 protected:
  static Architecture model_of(int place) {
    Architecture sizes = all_architectures(three_layers)[place];
    if (sizes.blocks.front().output_norms) sizes.logit_cap = 4;
    return sizes;
  }

  static Variant suiting(Variant given, const Architecture& sizes) {
    if (given.input == Point::mlp_normalized && !sizes.blocks.front().input_norms) given.input = Point::mlp_in;
    return given;
  }

  Tensor drawn(const Shape& shape, const std::string& name, Index layer) const {
    return normal_tensor(shape, Random(0, name, layer)).div(std::sqrt(sizes.d_model));
  }

  /// One that reads the stream is centred where TransformerLens would do that.
  TranscoderWeights transcoder(Index layer) const {
    const Index d = sizes.d_model;
    const Point output = sizes.blocks.front().output_norms && variant.has_skip ? Point::mlp_unnormed : Point::mlp_out;
    const Tensor decoder =
        drawn({transcoder_width, variant.is_cross_layer ? three_layers - layer : 1, d}, "W_dec", layer);
    return {
        {.hook = {layer, variant.input},
         .center = variant.input == Point::mlp_stream && !sizes.rms_norm,
         .output = Hook{layer, output}},
        {.d_in = d,
         .d_sae = transcoder_width,
         .subtract_decoder_bias = false,
         .d_out = d,
         .is_cross_layer = variant.is_cross_layer},
        {drawn({d, transcoder_width}, "W_enc", layer),
         drawn({transcoder_width}, "b_enc", layer),
         {},
         drawn({d}, "b_dec", layer),
         drawn({transcoder_width}, "threshold", layer).abs(),
         variant.has_skip ? drawn({d, d}, "W_skip", layer) : Tensor()},
        [=](const std::vector<Index>& features) { return decoder.index_select(0, to_tensor(features, {})).mul(3); }};
  }

  static Tensor seen_by(const TranscoderWeights& own, const Tensor& x) {
    return own.recipe.center ? x.sub(x.mean(1, true)) : x;
  }
  static Tensor preactivations(const TranscoderWeights& own, const Tensor& x) {
    return seen_by(own, x).mm(own.weights.encoder.to(x.scalar_type())).add(own.weights.encoder_bias);
  }
  static Tensor skipped(const TranscoderWeights& own, const Tensor& x) {
    return own.weights.skip.defined() ? seen_by(own, x).mm(own.weights.skip.to(x.scalar_type())) : x.mul(0);
  }

  static AttributionGraph graph_of(ReplacementModel& model, const PromptTrace& trace) {
    const EdgeWeights weights(model, trace);
    RowSweep sweep(trace.graph, {});
    for (Index layer = three_layers; layer >= 0; --layer) {
      const Ragged<Index> batches = weights.cut(sweep.start_layer(layer));
      const std::vector<EdgeRow> rows = weights.rows(batches);
      for (Index i = 0; i < batches.total(); ++i) sweep.set_row(batches.values[i], rows[i]);
    }
    return std::move(sweep).finish();
  }

  static Tensor dense(const AttributionGraph& graph) {
    std::vector<float> all(graph.size() * graph.size());
    for (Index target = 0; target < graph.size(); ++target) {
      for (const auto [source, weight] : graph.rows[target]) all[target * graph.size() + source] = weight;
    }
    return to_tensor(all, {}).view({graph.size(), -1});
  }

  /// What each node adds to a layer's output, [nodes, positions, d_model]. `left` is the output less bias and skip.
  Tensor written_to(const AttributionGraph& graph, Index layer, const Tensor& left) const {
    Tensor vectors = at::zeros({graph.size(), graph.positions, sizes.d_model}, at::kDouble);
    for (Index node = 0; node < graph.targets_in(layer).end; ++node) {
      const GraphNode& feature = graph.nodes[node];
      const Tensor rows = transcoder(feature.layer).decoder_rows({feature.index})[0];
      if (layer - feature.layer < rows.size(0))
        vectors[node][feature.position] = rows[layer - feature.layer].mul(feature.value);
    }
    const Tensor errors = left.sub(vectors.sum(0));
    for (Index position = 1; position < graph.positions; ++position)
      vectors[graph.error_at(layer, position)][position] = errors[position];
    return vectors;
  }

  /// Each node's pre-activation or centred logit, from the inputs of the transcoders and the final state. 0 for others.
  Tensor values_of(const AttributionGraph& graph, const std::vector<Tensor>& inputs, const Tensor& final_state) const {
    const Tensor logits = PlainModel(checkpoint).uncapped_logits(final_state).to(final_state.scalar_type());
    std::vector<Tensor> values;
    for (const auto [kind, layer, position, index, value, minus] : graph.nodes) {
      values.push_back(logits[0].mul(0));
      if (kind == Kind::feature) values.back() = preactivations(transcoder(layer), inputs[layer])[position][index];
      if (kind == Kind::logit) values.back() = logits[index].sub(logits.mean());
    }
    return at::stack(values);
  }

  /// By autograd: each node is added once more, times a factor of 0. Returns the matrix and the nodes' values.
  std::pair<Tensor, Tensor> plain_graph(const AttributionGraph& graph) const {
    const Tensor factors = at::zeros({graph.size()}, at::kDouble).requires_grad_();
    std::vector<Tensor> inputs(three_layers);
    const PlainModel plain(checkpoint, everything);
    const Tensor stream = plain.run(tokens, [&](Hook hook, const Tensor& x) {
      const TranscoderWeights own = transcoder(hook.layer);
      if (hook == Hook{0, Point::resid_pre}) {
        const Tensor vectors = checkpoint.token_embedding().index_select(
            0, to_tensor(std::vector<Index>(tokens.begin(), tokens.end()), {}));
        return x.add(vectors.mul(factors.narrow(0, graph.nodes_of(Kind::token).begin, graph.positions).unsqueeze(1)));
      }
      if (hook.point == Point::layer_embedding_out)
        return x.add(
            x.detach().mul(factors.narrow(0, graph.nodes_of(Kind::token).begin, graph.positions).unsqueeze(1)));
      if (hook == own.recipe.hook) inputs[hook.layer] = x;
      if (hook != own.recipe.predicted()) return x;
      const Tensor skip = skipped(own, inputs[hook.layer]);
      const Tensor left = seen_by(own, x).sub(own.weights.decoder_bias).sub(skip).detach();
      return x.sub(skip).detach().add(skip).add(
          written_to(graph, hook.layer, left).mul(factors.view({-1, 1, 1})).sum(0));
    });
    const Tensor values = values_of(graph, inputs, plain.final_state(stream));
    std::vector<Tensor> rows;
    for (Index node = 0; node < graph.size(); ++node) {
      values[node].backward({}, /*retain_graph=*/true);
      rows.push_back(std::exchange(factors.mutable_grad(), {}));
    }
    return {at::stack(rows), values.detach()};
  }

  /// Taps that keep the inputs of the transcoders from a layer on.
  std::vector<Tap> keeping(std::vector<Tensor>& inputs, Index first) const {
    std::vector<Tap> taps;
    for (Index layer = first; layer < three_layers; ++layer)
      taps.push_back({{layer, variant.input}, [&inputs, layer](const Tensor& x) { inputs[layer] = x.clone(); }});
    return taps;
  }

  const Architecture sizes = model_of(std::get<0>(GetParam()));
  const Variant variant = suiting(std::get<1>(GetParam()), sizes);
  const Checkpoint checkpoint = random_checkpoint(sizes);
  const std::vector<TokenId> tokens = random_sequences(sizes, {6}).values;
  const std::function<TranscoderWeights(Index)> read = [this](Index layer) { return transcoder(layer); };
};

TEST_P(Replacement, TheMatrixIsThatOfAutograd) {
  std::optional<Tensor> expected;
  for (const Device& device : devices()) {
    ReplacementModel model(checkpoint, read, device);
    const PromptTrace trace = model.trace(tokens, {.most = 3});
    const AttributionGraph graph = graph_of(model, trace);
    ASSERT_GT(graph.nodes_of(Kind::feature).size(), 40);
    EXPECT_LE(graph.edges(), most_edges(graph, {}));
    if (!expected) {
      const auto [matrix, values] = plain_graph(graph);
      expected = matrix;
      for (Index node = 0; node < graph.nodes_of(Kind::feature).end; ++node)
        EXPECT_NEAR(graph.nodes[node].value, values[node].item<double>(), 1e-4);
    }
    EXPECT_LT(relative_error(dense(graph), *expected), 2e-5);
  }
}

TEST_P(Replacement, TheRowOfADifferenceIsTheDifferenceOfRows) {
  ReplacementModel model(checkpoint, read, {});
  const auto row_of = [&](LogitTarget target) {
    return dense(graph_of(model, model.trace(tokens, {.targets = {target}})))[-1];
  };
  EXPECT_LT(relative_error(row_of({3, 5}), row_of({3}).sub(row_of({5}))), 1e-5);
}

TEST_P(Replacement, EachRowAddsUpToItsTargetLessTheConstants) {
  ReplacementModel model(checkpoint, read, {});
  const PromptTrace trace = model.trace(tokens, {.most = 3});
  const AttributionGraph graph = graph_of(model, trace);
  // The frozen model without tokens, features and errors.
  std::vector<Tensor> inputs(three_layers);
  std::vector<Tap> taps = keeping(inputs, 0);
  for (Index layer = 0; layer < three_layers; ++layer) {
    taps.push_back({transcoder(layer).recipe.predicted(), [&, layer](const Tensor& x) {
                      const TranscoderWeights own = transcoder(layer);
                      const PromptTrace::Layer& seen = trace.layers[layer];
                      x.copy_(own.weights.decoder_bias);
                      x[0].copy_(seen.outputs.sub(skipped(own, seen.inputs))[0]);
                      x.add_(skipped(own, inputs[layer]));
                    }});
    if (sizes.blocks[layer].layer_embedding)
      taps.push_back({{layer, Point::layer_embedding_out}, [](const Tensor& x) { x.zero_(); }});
  }
  Tensor state;
  Norm::Record record{.scale = trace.final_norm.scale};
  taps.push_back({{three_layers - 1, Point::resid_post},
                  [&](const Tensor& x) { state = model.head().states(x.slice(0, -1), &record); }});
  Tape tape;
  const Tensor stream = trace.layers[0].stream.sub(model.token_vectors(trace));
  model.transformer().forward({{0, graph.positions}, tokens}, taps, &tape, {0, stream, {}, &trace.tape, everything});

  const Tensor values = values_of(graph, column(trace.layers, &PromptTrace::Layer::inputs), trace.final_state[0]);
  EXPECT_LT(relative_error(dense(graph).sum(1).add(values_of(graph, inputs, state[0])), values), 1e-5);
}

TEST_P(Replacement, DoublingAFeatureInTheFrozenModelMovesItsTargetsByItsColumn) {
  ReplacementModel model(checkpoint, read, {});
  const PromptTrace trace = model.trace(tokens, {.most = 3});
  const AttributionGraph graph = graph_of(model, trace);
  const std::vector<Tensor> intact = column(trace.layers, &PromptTrace::Layer::inputs);
  for (const Index node : {graph.targets_in(0).begin + 6, graph.targets_in(1).begin, graph.targets_in(2).end - 1}) {
    const GraphNode feature = graph.nodes[node];
    const Intervention doubled = scaled_features(graph, {node}, 2);
    std::vector<Tensor> inputs = intact;
    const Tensor state = intervened_states(model, trace, {doubled}, everything, keeping(inputs, feature.layer));
    for (Index layer = feature.layer; layer < three_layers; ++layer)
      inputs[layer] = at::cat({intact[layer].narrow(0, 0, feature.position), inputs[layer]});
    const Tensor change = values_of(graph, inputs, state[0]).sub(values_of(graph, intact, trace.final_state[0]));
    EXPECT_LT(relative_error(change, dense(graph).select(1, node)), 1e-3) << node;
    EXPECT_NEAR(predicted_change(graph, doubled, true).value().back(), change[-1].item<double>(), 1e-4);
  }
}

TEST_P(Replacement, AnInterventionIsThatOfThePlainModel) {
  // One changes the input of a later clamp, one is of a feature at the first position, and one does nothing.
  const std::vector<Intervention> all{
      {{2, 5, 1, 0}}, {{0, 2, 3, 4}, {1, 2, 0, 1}, {1, 4, 7, 0}, {1, 4, 2, 3}}, {{1, 0, 3, 2}}, {}};
  const PlainModel plain(checkpoint);
  std::vector<Tensor> expected;
  for (const Intervention& intervention : all) {
    Tensor input;
    const Tensor added = at::zeros({three_layers, std::ssize(tokens), sizes.d_model}, at::kDouble);
    const Tensor stream = plain.run(tokens, [&](Hook hook, const Tensor& x) {
      const TranscoderWeights own = transcoder(hook.layer);
      if (hook == own.recipe.hook) input = x.detach();
      if (hook != own.recipe.predicted()) return x;
      const Tensor found = preactivations(own, input);
      for (const auto [layer, position, feature, value] : intervention) {
        if (layer != hook.layer) continue;
        const Tensor active = found.mul(found.gt(own.weights.threshold))[position][feature].mul(position > 0 ? 1 : 0);
        const Tensor rows = own.decoder_rows({feature})[0];
        added.select(1, position).narrow(0, layer, rows.size(0)).add_(rows.mul(active.neg().add(value)));
      }
      return x.add(added[hook.layer]);
    });
    expected.push_back(plain.final_state(stream).detach());
  }
  for (const Device& device : devices()) {
    ReplacementModel model(checkpoint, read, device);
    const PromptTrace trace = model.trace(tokens, {});
    const Tensor states = intervened_states(model, trace, all, {});
    EXPECT_LT(relative_error(states, at::stack(expected)), 1e-5);
    EXPECT_LT(relative_error(trace.probabilities, plain.logits(expected.back()).softmax(0)), 1e-4);
  }
}

TEST(ReplacementModel, RefusesADeltaNetByName) {
  EXPECT_THAT(refusal([] { ReplacementModel::weight_bytes(all_architectures().back(), {}); }), HasSubstr("DeltaNet"));
}

INSTANTIATE_TEST_SUITE_P(
    AllFamilies, Replacement,
    testing::Combine(testing::Range(0, 10),
                     testing::Values(Variant{Point::mlp_in, false, false}, Variant{Point::mlp_normalized, false, true},
                                     Variant{Point::mlp_stream, true, false}, Variant{Point::mlp_stream, true, true})));

}  // namespace
}  // namespace mechgraph
