#include "engine/tracing/source_table.hpp"

namespace mechgraph {
namespace {

/// A layer's outputs less its transcoder's bias and skip: what its features and errors add up to.
Tensor left_to_nodes(const Transcoder& transcoder, const PromptTrace::Layer& seen) {
  const Tensor left = transcoder.as_target(seen.outputs).sub(transcoder.bias());
  return transcoder.skip() == nullptr ? left : left.sub_((*transcoder.skip())(seen.inputs));
}

}  // namespace

Index SourceTable::bytes(const AttributionGraph& graph, Index d_model, bool is_cross_layer) {
  Index vectors = graph.positions;
  for (Index layer = 0; layer < graph.layers; ++layer)
    vectors += (graph.targets_in(layer).size() + graph.positions) * (is_cross_layer ? graph.layers - layer : 1);
  return vectors * d_model * Index{sizeof(float)};
}

SourceTable::SourceTable(const ReplacementModel& model, const PromptTrace& trace)
    : nodes_(trace.graph.positions), written_(trace.graph.positions) {
  const AttributionGraph& graph = trace.graph;
  const Tensor tokens = model.token_vectors(trace);
  const bool is_cross_layer = model.transcoder(0).config().is_cross_layer;
  // By position and layer.
  std::vector<std::vector<Index>> counts(graph.positions, std::vector<Index>(graph.layers));
  for (const GraphNode& node : std::span(graph.nodes).first(graph.nodes_of(GraphNode::Kind::feature).end))
    ++counts[node.position][node.layer];
  for (Index position = 0; position < graph.positions; ++position) {
    nodes_[position].push_back(static_cast<std::int32_t>(graph.nodes_of(GraphNode::Kind::token).begin + position));
    written_[position].push_back({0, tokens.narrow(0, position, 1)});
    Index end = 1;
    for (const Index count : counts[position]) {
      const Index first = is_cross_layer ? 1 : end;
      end += count + 1;
      written_[position].push_back({first, tokens.new_zeros({end - first, tokens.size(1)})});
    }
  }

  for (Index layer = 0; layer < graph.layers; ++layer) {
    const Tensor left = left_to_nodes(model.transcoder(layer), trace.layers[layer]);
    auto node = static_cast<std::int32_t>(graph.targets_in(layer).begin);
    // The first position's outputs count as constants, so its errors stay 0.
    nodes_.front().push_back(static_cast<std::int32_t>(graph.error_at(layer, 0)));
    for (Index position = 1; position < graph.positions; ++position) {
      const Index slot = std::ssize(nodes_[position]);
      std::vector<Index> features;
      std::vector<float> values;
      for (; std::ssize(features) < counts[position][layer]; ++node) {
        features.push_back(graph.nodes[node].index);
        values.push_back(graph.nodes[node].value);
        nodes_[position].push_back(node);
      }
      nodes_[position].push_back(static_cast<std::int32_t>(graph.error_at(layer, position)));
      const Tensor rows =
          model.transcoder(layer).decoder_rows(features).mul(to_tensor(values, model.device()).view({-1, 1, 1}));
      for (Index later = 0; later < rows.size(1); ++later) {
        const Written& place = written(layer + later, position);
        place.vectors.narrow(0, slot - place.first_slot, rows.size(0)).copy_(rows.select(1, later));
      }
      const Tensor& own = written(layer, position).vectors;
      own[-1].copy_(left[position].sub(own.sum(0)));
    }
  }
}

}  // namespace mechgraph
