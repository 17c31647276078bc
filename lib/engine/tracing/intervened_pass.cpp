#include "engine/tracing/intervened_pass.hpp"

#include <numeric>
#include <set>

#include "base/stop.hpp"

namespace mechgraph {
namespace {

/// An intervention without clamps runs only the last position of the last layer.
Index first_of(const Intervention& intervention, Index FeatureClamp::* member, Index count) {
  Index first = count - 1;
  for (const FeatureClamp& clamp : intervention) first = std::min(first, clamp.*member);
  return first;
}

/// One pass, with a sequence for each of some interventions. What lies before all clamps is not computed.
class IntervenedBatch {
 public:
  IntervenedBatch(ReplacementModel& model, const PromptTrace& trace, Frozen frozen)
      : model_(&model), trace_(&trace), clamps_(trace.graph.layers), additions_(trace.graph.layers) {
    start_ = {.layer = trace.graph.layers - 1, .earlier = &trace.tape, .frozen = frozen};
  }

  void add(const Intervention& intervention) {
    const Index first = first_of(intervention, &FeatureClamp::position, trace_->graph.positions);
    for (const FeatureClamp& clamp : intervention) {
      clamps_[clamp.layer].push_back({clamp, std::ssize(positions_) + clamp.position - first});
      start_.layer = std::min(start_.layer, clamp.layer);
    }
    for (Index position = first; position < trace_->graph.positions; ++position) positions_.push_back(position);
    last_rows_.push_back(std::ssize(positions_) - 1);
    start_.unchanged.push_back(first);
    sequences_.push_back(trace_->tokens);
  }

  Tensor run(std::vector<Tap> taps) {
    const Tensor positions = to_tensor(positions_, model_->device());
    start_.stream = trace_->layers[start_.layer].stream.index_select(0, positions);
    Tape tape;
    Tensor inputs;
    Tensor states;
    for (Index layer = start_.layer; layer < trace_->graph.layers; ++layer) {
      const Transcoder& own = model_->transcoder(layer);
      taps.insert(taps.end(),
                  {{own.recipe().hook, [&](const Tensor& x) { inputs = own.as_input(x.clone()); }},
                   {own.recipe().predicted(), [&, layer](const Tensor& x) { change(layer, inputs, positions, x); }},
                   {{layer, Hook::Point::resid_post}, [&, layer](const Tensor& /*x*/) { tape.blocks[layer] = {}; }}});
      if (const Tensor& embedded = trace_->layers[layer].embedded; embedded.defined() && start_.frozen.mlps)
        taps.push_back({{layer, Hook::Point::layer_embedding_out},
                        [&](const Tensor& x) { x.copy_(embedded.index_select(0, positions)); }});
    }
    taps.push_back({{trace_->graph.layers - 1, Hook::Point::resid_post}, [&](const Tensor& x) {
                      Norm::Record record{.scale = start_.frozen.norms ? trace_->final_norm.scale : Tensor()};
                      states =
                          model_->head().states(x.index_select(0, to_tensor(last_rows_, model_->device())), &record);
                    }});
    model_->transformer().forward(sequences_, taps, &tape, start_);
    return states;
  }

 private:
  struct Placed {
    FeatureClamp clamp;
    Index row;
  };
  /// Vectors for some rows of an MLP's output.
  struct Addition {
    Tensor rows, vectors;
  };

  void change(Index layer, const Tensor& inputs, const Tensor& positions, const Tensor& outputs) {
    Tensor seen = inputs;
    if (start_.frozen.mlps) {
      seen = trace_->layers[layer].inputs.index_select(0, positions);
      outputs.copy_(trace_->layers[layer].outputs.index_select(0, positions));
      if (const Linear* skip = model_->transcoder(layer).skip()) outputs.add_((*skip)(inputs.sub(seen)));
    }
    if (!clamps_[layer].empty()) apply_clamps(layer, seen);
    for (const auto& [rows, vectors] : additions_[layer]) add_to_rows(outputs, rows, vectors);
  }

  void apply_clamps(Index layer, const Tensor& inputs) {
    const Transcoder& transcoder = model_->transcoder(layer);
    const std::vector<Index> rows = column(clamps_[layer], &Placed::row);
    const std::set<Index> distinct(rows.begin(), rows.end());
    const std::vector<Index> encoded(distinct.begin(), distinct.end());
    const std::vector<Index> features = column(column(clamps_[layer], &Placed::clamp), &FeatureClamp::feature);
    const SparseCodes codes =
        transcoder.encode_some(inputs.index_select(0, to_tensor(encoded, model_->device())), features);
    std::vector<float> changes;
    for (const auto& [clamp, row] : clamps_[layer]) {
      const std::span<const Activation> code = codes[std::ranges::lower_bound(encoded, row) - encoded.begin()];
      const auto found = std::ranges::find(code, clamp.feature, &Activation::feature);
      const bool is_active = found != code.end() && trace_->layers[layer].is_read[clamp.position];
      changes.push_back(clamp.value - (is_active ? found->value : 0));
    }
    const Tensor vectors = transcoder.decoder_rows(features).mul(to_tensor(changes, model_->device()).view({-1, 1, 1}));
    for (Index later = 0; later < vectors.size(1); ++later)
      additions_[layer + later].push_back({to_tensor(rows, model_->device()), vectors.select(1, later)});
  }

  ReplacementModel* model_;
  const PromptTrace* trace_;
  PassStart start_;
  Ragged<TokenId> sequences_;
  /// Each row's position in the prompt.
  std::vector<Index> positions_;
  /// Each sequence's last row.
  std::vector<Index> last_rows_;
  /// The clamps of each layer.
  std::vector<std::vector<Placed>> clamps_;
  std::vector<std::vector<Addition>> additions_;
};

}  // namespace

Tensor intervened_states(ReplacementModel& model, const PromptTrace& trace,
                         const std::vector<Intervention>& interventions, Frozen frozen,
                         const std::vector<Tap>& watchers) {
  const Architecture& sizes = model.architecture();
  const Index positions = trace.graph.positions;
  std::vector<Index> order(interventions.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {},
                           [&](Index i) { return first_of(interventions[i], &FeatureClamp::layer, sizes.layers()); });
  // The tape holds one block at a time.
  const Index bytes_per_token = Transformer::bytes_per_token(sizes, positions, model.device()) +
                                Transformer::tape_bytes_per_token(sizes, positions) / sizes.layers();
  const Index most = model.device().budget.rows(
      positions * bytes_per_token, std::max<Index>(model.device().traits().batch_tokens / 4 / positions, 1));
  Tensor states = trace.final_state.new_empty({std::ssize(order), sizes.d_model});
  for (Index first = 0; first < std::ssize(order); first += most) {
    if (stop_requested()) throw Stopped();
    const std::vector<Index> chosen(order.begin() + first, order.begin() + std::min(first + most, std::ssize(order)));
    IntervenedBatch batch(model, trace, frozen);
    for (const Index i : chosen) batch.add(interventions[i]);
    states.index_copy_(0, to_tensor(chosen, model.device()), batch.run(watchers));
  }
  return states;
}

}  // namespace mechgraph
