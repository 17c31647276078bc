#include "engine/tracing/edge_weights.hpp"

#include <ATen/ops/arange.h>

#include <cmath>

#include "base/error.hpp"
#include "base/strings.hpp"
#include "engine/compute/share_out.hpp"

namespace mechgraph {
namespace {

Index batch_size_of(const ReplacementModel& model, const AttributionGraph& graph, const Budget& budget) {
  const Architecture& sizes = model.architecture();
  const DeviceTraits traits = model.device().traits();
  Index widest = 0;
  for (const BlockSpec& block : sizes.blocks) widest = std::max(widest, block.mixer_width());
  const Index floats = 6 * sizes.d_model + 4 * widest + 2 * ceil_div(graph.size(), graph.positions);
  // On a CPU each thread has a batch of its own, small enough to stay in its cache.
  return budget.share(traits.is_accelerator ? 1 : at::get_num_threads())
      .rows(floats * Index{sizeof(float)}, traits.is_accelerator ? traits.batch_tokens : 768);
}

}  // namespace

EdgeWeights::EdgeWeights(const ReplacementModel& model, const PromptTrace& trace)
    : model_(&model),
      trace_(&trace),
      sources_(model, trace),
      batch_size_(batch_size_of(model, trace.graph, left_for_batches(model, trace.graph))) {}

Budget EdgeWeights::left_for_batches(const ReplacementModel& model, const AttributionGraph& graph) {
  const Architecture& sizes = model.architecture();
  const Index features = graph.nodes_of(GraphNode::Kind::feature).size();
  return model.device().budget.less(
      ReplacementModel::prompt_bytes(sizes, graph.positions, model.device()) +
          SourceTable::bytes(graph, sizes.d_model, model.transcoder(0).config().is_cross_layer),
      fmt::format("{} tokens with the decoder rows of their {} active features", graph.positions,
                  with_commas(features)));
}

Ragged<Index> EdgeWeights::cut(const std::vector<Index>& targets) const {
  const auto length_of = [&](Index node) { return Index{trace_->graph.nodes[node].position} + 1; };
  // An accelerator gains more from a large batch than it loses to positions that some targets do not see.
  const bool mixes_positions = model_->device().traits().is_accelerator;
  Ragged<Index> batches;
  for (std::span<const Index> left = targets; !left.empty();) {
    const Index length = length_of(left.back());
    const Index alike =
        mixes_positions ? std::ssize(left) : left.end() - std::ranges::lower_bound(left, length, {}, length_of);
    const Index count = ceil_div(alike, ceil_div(alike, std::max<Index>(batch_size_ / length, 1)));
    batches.push_back(left.last(count));
    left = left.first(left.size() - count);
  }
  return batches;
}

Tensor EdgeWeights::through_mlp_input(Index layer, const Tensor& gradient, const Norm::Record& norm) const {
  const Transcoder& transcoder = model_->transcoder(layer);
  const Hook::Point point = transcoder.recipe().hook.point;
  if (point == Hook::Point::mlp_in) return model_->block(layer).mlp_norm.backward(norm, gradient, /*is_frozen=*/true);
  if (point == Hook::Point::mlp_normalized)
    return model_->block(layer).mlp_norm.normalized_backward(norm, gradient, /*is_frozen=*/true);
  return transcoder.as_input(gradient);
}

Tensor EdgeWeights::read_by(std::span<const Index> targets, const Tensor& positions) const {
  std::vector<GraphNode> nodes;
  for (const Index target : targets) nodes.push_back(trace_->graph.nodes[target]);
  const Index layer = nodes.front().layer;
  if (layer == trace_->graph.layers)
    return model_->head().states_backward(trace_->final_norm, model_->target_vectors(nodes), /*is_frozen=*/true);
  const std::vector<FeatureId> ids = column(nodes, &GraphNode::index);
  return through_mlp_input(layer, model_->transcoder(layer).encoder_rows({ids.begin(), ids.end()}),
                           trace_->tape.blocks[layer].feed_forward.input_norm.frozen_at(positions));
}

FrozenAttention::Records EdgeWeights::attention_records(Index layer) const {
  const Block::Record& record = trace_->tape.blocks[layer];
  return {&record.mixer_norm, &dynamic_cast<const AttentionRecord&>(*record.mixer), &record.mixer_out_norm};
}

Tensor EdgeWeights::weights(std::span<const Index> targets) const {
  const AttributionGraph& graph = trace_->graph;
  const Architecture& sizes = model_->architecture();
  const Index top = graph.nodes[targets.front()].layer;
  const Index length = graph.nodes[targets.back()].position + 1;
  const Index count = std::ssize(targets);
  std::vector<Index> places;
  for (const Index target : targets) places.push_back(graph.nodes[target].position);
  const Tensor positions = to_tensor(places, model_->device());
  std::vector<Index> first_columns{0};
  for (Index position = 0; position < length; ++position)
    first_columns.push_back(first_columns.back() + std::ssize(sources_.nodes_below(top, position)));

  const Tensor own = read_by(targets, positions);
  const Tensor gradient = own.new_zeros({length, count, sizes.d_model});
  FrozenAttention::Lent lent;
  // Here the MLP reads what its own layer's attention has written.
  if (top < graph.layers && !sizes.blocks[top].parallel_mlp)
    model_->block(top).attention.add_backward_of(attention_records(top), own, positions, gradient, lent);
  gradient.flatten(0, 1).index_add_(0, positions.mul(count).add(at::arange(count, positions.options())), own);

  Tensor result = own.new_zeros({count, first_columns.back()});
  const auto add_edges = [&](Index layer, const Tensor& of_output) {
    for (Index position = layer < 0 ? 0 : 1; position < length; ++position) {
      const auto& [first_slot, vectors] = sources_.written(layer, position);
      result.narrow(1, first_columns[position] + first_slot, vectors.size(0)).addmm_(of_output[position], vectors.t());
    }
  };
  for (Index layer = top - 1; layer >= 0; --layer) {
    const Transcoder& transcoder = model_->transcoder(layer);
    const ReplacementModel::LinearBlock& block = model_->block(layer);
    const FeedForward::Record& record = trace_->tape.blocks[layer].feed_forward;
    if (block.stream_scale != 1) gradient.mul_(block.stream_scale);
    if (const Tensor& embedded = trace_->layers[layer].embedded; embedded.defined()) {
      // Each position's first column is its token's.
      result.index_add_(1, to_tensor(first_columns, model_->device()).narrow(0, 0, length),
                        gradient.bmm(embedded.narrow(0, 0, length).unsqueeze(2)).squeeze(2).t());
    }
    const Tensor of_output =
        transcoder.recipe().predicted().point == Hook::Point::mlp_unnormed
            ? block.mlp_out_norm.backward(frozen_for_targets(record.output_norm, length), gradient, /*is_frozen=*/true)
            : gradient;
    add_edges(layer, of_output);
    const Tensor skipped = transcoder.skip() == nullptr
                               ? Tensor()
                               : through_mlp_input(layer, transcoder.skip()->backward(of_output),
                                                   frozen_for_targets(record.input_norm, length));
    const bool is_parallel = sizes.blocks[layer].parallel_mlp;
    if (skipped.defined() && !is_parallel) gradient.add_(skipped);
    block.attention.add_backward(attention_records(layer), gradient, lent);
    if (skipped.defined() && is_parallel) gradient.add_(skipped);
  }
  add_edges(-1, gradient);
  return result;
}

void EdgeWeights::fill_rows(std::span<const Index> targets, std::span<EdgeRow> rows) const {
  const Tensor found = weights(targets).cpu();
  if (!std::isfinite(found.sum().item<float>()))
    bad_input("the model or a transcoder gave values that are NaN or infinite. Check their weights");
  const GraphNode& last = trace_->graph.nodes[targets.back()];
  // Each source with its column.
  std::vector<std::pair<std::int32_t, Index>> columns;
  for (Index position = 0; position <= last.position; ++position) {
    for (const std::int32_t node : sources_.nodes_below(last.layer, position))
      columns.emplace_back(node, std::ssize(columns));
  }
  std::ranges::sort(columns);
  for (std::size_t i = 0; i < targets.size(); ++i) {
    const std::span<const float> row = elements<float>(found).subspan(i * columns.size(), columns.size());
    rows[i].reserve(row.size() - std::ranges::count(row, 0));
    for (const auto& [source, place] : columns) {
      if (row[place] != 0) rows[i].push_back({source, row[place]});
    }
  }
}

std::vector<EdgeRow> EdgeWeights::rows(const Ragged<Index>& batches) const {
  std::vector<EdgeRow> all(batches.total());
  const auto compute = [&](Index i) {
    fill_rows(batches[i], std::span(all).subspan(batches.offsets[i], batches[i].size()));
  };
  if (model_->device().traits().is_accelerator) {
    for (Index i = 0; i < batches.rows(); ++i) compute(i);
  } else {
    share_out(batches.rows(), compute);
  }
  return all;
}

}  // namespace mechgraph
