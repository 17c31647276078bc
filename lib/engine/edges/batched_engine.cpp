#include <ATen/ops/cat.h>
#include <ATen/ops/constant_pad_nd.h>
#include <ATen/ops/mm.h>
#include <ATen/ops/zeros_like.h>

#include <limits>

#include "engine/compute/torch_attention.hpp"
#include "engine/edges/engine.hpp"
#include "engine/edges/folded.hpp"
#include "engine/layers/feed_forward.hpp"
#include "engine/layers/layer_embedding.hpp"

namespace mechgraph {
namespace {

class BatchedEngine : public Engine {
 public:
  BatchedEngine(const Checkpoint& checkpoint, EdgeGraph graph, const Device& device);

  Whole run_whole(const Batch& batch, const Tensor& embedding, bool records) override;
  void load(const Batch& batch, const Tensor& embedding, const Tensor& replacement) override;
  Tensor forward(const Gates& gates, const Circuit* wanted) override;
  void look_inside(const Gates& gates, const NodeValues& values) override;
  Tensor differences() override { return sources_.clone(); }
  std::vector<float> backward(const Tensor& d_final, const Tensor& differences) override;
  Tensor input_gradient(Index destination, Index source) const override;

 private:
  struct Layer {
    FoldedAttention attention;
    Tensor sinks;
    /// The norm that the sum of the heads goes through.
    Norm heads_norm;
    FeedForward feed_forward;
    std::optional<LayerEmbedding> embedding;
    double stream_scale;
  };
  /// What the backward pass needs of an MLP's node, which takes in the embedding for its block.
  struct MlpRecord {
    FeedForward::Record feed_forward;
    LayerEmbedding::Record embedding;
  };
  /// Consecutive sources that reach a destination together: as their sum, through a norm unless that is null, times a
  /// factor.
  struct Segment {
    Range sources;
    const Norm* norm = nullptr;
    double factor = 1;
  };
  /// A layer's heads, its MLP, or the last norm. The edges between nodes are differentiated here, so that the sources
  /// are multiplied where they lie, and never copied.
  struct Node {
    Range destinations, sources;
    /// From the gradient of its outputs [sources, rows, d_model] to that of its inputs [destinations, rows, d_model].
    std::function<Tensor(const Tensor&)> backward;
  };

  /// The keys and values of a block that borrows them read only what their lender reads.
  std::vector<Segment> segments_read_by(Index destination) const;
  /// Cuts a node's destinations into runs that read the same segments.
  std::vector<Range> readers_alike(Range destinations) const;
  /// One block's embedding [rows, width] in a tensor of sources.
  Tensor embedding_for(Index layer, const Tensor& sources) const;
  /// From a tensor with a number for each edge, the edges that start in a segment: [destinations, its sources].
  Tensor edges_between(const Tensor& edges, const Segment& segment, Range destinations) const;
  /// [destinations, rows, d_model], before the segment's norm.
  Tensor gated_sum(const Segment& segment, Range destinations) const;
  /// From the gradient of the destinations' inputs to that of this sum.
  Tensor sum_gradient(const Segment& segment, Range destinations, const Tensor& d_inputs) const;

  /// The destinations' inputs.
  Tensor read(Range destinations) const;
  void write(Range sources, const Tensor& outputs) const;
  /// A node whose inside autograd differentiates. Returns its outputs.
  Tensor run_with_autograd(Range destinations, Range sources, const std::function<Tensor(const Tensor&)>& compute);
  Tensor heads(Index layer, const Tensor& stream) const;
  void run_mlp(Index layer);

  Architecture architecture_;
  EdgeGraph graph_;
  std::vector<Layer> layers_;
  Workspace workspace_;

  const Batch* batch_ = nullptr;
  Tensor replacement_, positions_;
  /// By window, [rows, rows]: 0 where a row attends to another, and -infinity elsewhere.
  std::map<std::optional<Index>, Tensor> attention_biases_;
  Tensor gates_;
  /// The gates that gave `sources_`. Empty after `load`.
  Gates last_gates_;
  bool is_recording_ = false;
  /// [sources, rows, d_model]: o - r.
  Tensor sources_;
  std::vector<Node> nodes_;
  /// By destination, from the last backward pass.
  std::vector<Tensor> d_inputs_;
  /// By layer, the last backward pass's gradients of the embeddings for each block: [1, rows, width].
  std::map<Index, Tensor> d_embeddings_;
  /// Set during `look_inside`, with `seen_`: the places of the batch's contexts in a whole pattern.
  const NodeValues* values_ = nullptr;
  Tensor seen_;
};

/// With fp32 in and out, and the operands in the weights' type.
Tensor product(const Tensor& x, const Tensor& weight) {
  return x.to(weight.scalar_type()).matmul(weight).to(at::kFloat);
}

BatchedEngine::BatchedEngine(const Checkpoint& checkpoint, EdgeGraph graph, const Device& device)
    : architecture_(checkpoint.architecture()), graph_(std::move(graph)), workspace_(device) {
  const auto on_device = [&](const Tensor& x) { return x.defined() ? x.to(torch_device(device)) : x; };
  const auto place = [&](Affine& affine) {
    affine = {affine.weight.to(torch_device(device), operand_type(device)), on_device(affine.bias)};
  };
  for (Index layer = 0; layer < architecture_.layers(); ++layer) {
    const BlockWeights block = checkpoint.block(layer);
    FoldedAttention attention(checkpoint, layer, block);
    attention.qk_gains = on_device(attention.qk_gains);
    place(attention.qkv);
    place(attention.out);
    std::ranges::for_each(attention.all_heads, place);
    layers_.push_back({attention,
                       on_device(block.attention.sinks),
                       Norm(block.mixer_out_norm, architecture_, device),
                       FeedForward(checkpoint, layer, block, device, Passes::both),
                       {},
                       block.stream_scale});
    if (const std::optional<MlpSpec>& spec = architecture_.blocks[layer].layer_embedding)
      layers_.back().embedding.emplace(*spec, block, architecture_, device, Passes::both);
  }
}

Engine::Whole BatchedEngine::run_whole(const Batch& batch, const Tensor& embedding, bool records) {
  load(batch, embedding, {});
  Tensor states = forward(Gates(graph_.edges(), 1), nullptr);
  return {states, records ? sources_.transpose(0, 1).clone(at::MemoryFormat::Contiguous).flatten(1) : Tensor()};
}

void BatchedEngine::load(const Batch& batch, const Tensor& embedding, const Tensor& replacement) {
  nodes_.clear();
  d_inputs_.clear();
  sources_.reset();  // so that two are never held at once
  sources_ =
      embedding.new_empty({graph_.sources() + extra_input_entries(architecture_), batch.rows(), architecture_.d_model});
  batch_ = &batch;
  last_gates_.clear();
  const bool is_record = replacement.defined() && replacement.dim() == 2;
  replacement_ = is_record ? replacement.unflatten(1, {-1, architecture_.d_model}).transpose(0, 1) : replacement;
  const Tensor entries = embedding.unflatten(1, {-1, architecture_.d_model}).transpose(0, 1);
  write({0, 1}, entries.slice(0, 0, 1));
  if (entries.size(0) > 1) write({graph_.sources(), sources_.size(0)}, entries.slice(0, 1));
  positions_ = to_tensor(batch.positions, workspace_.device);
  attention_biases_.clear();
  for (const BlockSpec& block : architecture_.blocks) {
    const AttentionSpec& spec = *block.attention();
    if (attention_biases_.contains(spec.window)) continue;
    std::vector<float> bias(batch.rows() * batch.rows(), -std::numeric_limits<float>::infinity());
    for (Index row = 0; row < batch.rows(); ++row) {
      for (const Index other : batch.contexts[row].subspan(spec.first_seen(batch.positions[row])))
        bias[row * batch.rows() + other] = 0;
    }
    attention_biases_[spec.window] = to_tensor(bias, workspace_.device).view({batch.rows(), batch.rows()});
  }
}

std::vector<BatchedEngine::Segment> BatchedEngine::segments_read_by(Index destination) const {
  if (graph_.is_key_or_value(destination)) {
    const Index layer = graph_.layer_of_destination(destination);
    destination =
        graph_.head_destination(architecture_.blocks[layer].attention()->keys_from.value_or(layer), HeadInput::k, 0);
  }
  const Index count = graph_.edges_into(destination).size();
  if (adds_sources_plainly(architecture_)) return {{{0, count}}};
  std::vector<Segment> segments{{{0, 1}}};
  for (Index layer = 0; graph_.head_source(layer, 0) < count; ++layer) {
    const Index mlp = graph_.mlp_source(layer);
    segments.push_back({{graph_.head_source(layer, 0), mlp},
                        layers_[layer].heads_norm.exists() ? &layers_[layer].heads_norm : nullptr});
    if (mlp == count) break;
    segments.push_back({{mlp, mlp + 1}});
    for (Segment& segment : segments) segment.factor *= layers_[layer].stream_scale;
  }
  return segments;
}

std::vector<Range> BatchedEngine::readers_alike(Range destinations) const {
  const Index layer = graph_.layer_of_destination(destinations.begin);
  if (destinations.size() == 1 || !architecture_.blocks[layer].attention()->keys_from) return {destinations};
  const Index keys = graph_.head_destination(layer, HeadInput::k, 0);
  return {{destinations.begin, keys}, {keys, destinations.end}};
}

Tensor BatchedEngine::embedding_for(Index layer, const Tensor& sources) const {
  const Index width = architecture_.layer_embedding_width();
  return input_in(sources, graph_).narrow(1, architecture_.d_model + layer * width, width);
}

Tensor BatchedEngine::edges_between(const Tensor& edges, const Segment& segment, Range destinations) const {
  const Range first = graph_.edges_into(destinations.begin);
  return edges.narrow(0, first.begin, destinations.size() * first.size())
      .view({destinations.size(), first.size()})
      .slice(1, segment.sources.begin, segment.sources.end);
}

Tensor BatchedEngine::gated_sum(const Segment& segment, Range destinations) const {
  const auto [first, end] = segment.sources;
  Tensor sum = sources_.new_empty({destinations.size(), sources_.size(1), sources_.size(2)});
  Tensor flat = sum.flatten(1);
  at::mm_out(flat, edges_between(gates_, segment, destinations), sources_.slice(0, first, end).flatten(1));
  if (replacement_.defined()) sum.add_(replacement_.slice(0, first, end).sum(0));
  return sum;
}

Tensor BatchedEngine::sum_gradient(const Segment& segment, Range destinations, const Tensor& d_inputs) const {
  Tensor gradient = segment.factor == 1 ? d_inputs : d_inputs.mul(segment.factor);
  if (segment.norm == nullptr) return gradient;
  // To keep these sums would take a copy of the stream for each destination and each layer before it.
  Norm::Record record;
  segment.norm->normalized(gated_sum(segment, destinations), &record);
  return segment.norm->backward(record, gradient);
}

Tensor BatchedEngine::read(Range destinations) const {
  std::vector<Tensor> inputs;
  for (const Range readers : readers_alike(destinations)) {
    Tensor& stream = inputs.emplace_back();
    for (const Segment& segment : segments_read_by(readers.begin)) {
      Tensor own = gated_sum(segment, readers);
      if (segment.norm != nullptr) own = (*segment.norm)(own);
      if (segment.factor != 1) own.mul_(segment.factor);
      stream = stream.defined() ? stream.add_(own) : own;
    }
  }
  return inputs.size() == 1 ? inputs.front() : at::cat(inputs);
}

void BatchedEngine::write(Range sources, const Tensor& outputs) const {
  const Tensor target = sources_.slice(0, sources.begin, sources.end).copy_(outputs);
  if (replacement_.defined()) target.sub_(replacement_.slice(0, sources.begin, sources.end));
}

Tensor BatchedEngine::run_with_autograd(Range destinations, Range sources,
                                        const std::function<Tensor(const Tensor&)>& compute) {
  const Tensor inputs = read(destinations).requires_grad_(is_recording_);
  const Tensor outputs = compute(inputs);
  if (is_recording_) {
    nodes_.push_back({destinations, sources, [inputs, outputs](const Tensor& gradient) {
                        outputs.backward(gradient);
                        return inputs.grad();
                      }});
  }
  return outputs.detach();
}

Tensor BatchedEngine::heads(Index layer, const Tensor& stream) const {
  const AttentionSpec& spec = *architecture_.blocks[layer].attention();
  const FoldedAttention& folded = layers_[layer].attention;
  const double epsilon = architecture_.norm_epsilon;
  const Tensor inputs = architecture_.blocks[layer].input_norms ? rms_normalized(stream, epsilon) : stream;
  std::vector<Tensor> qkv = product(inputs, folded.qkv.weight).add(folded.qkv.bias.unsqueeze(1)).chunk(3);
  const Rotary rotary(spec.rotary, positions_, workspace_.device);
  for (const Index kind : {0, 1}) {
    if (folded.qk_gains.defined()) {
      // A norm over all heads sees what they would all compute from this head's input.
      const Tensor seen =
          folded.all_heads.empty()
              ? qkv[kind]
              : product(inputs.chunk(3)[kind], folded.all_heads[kind].weight).add(folded.all_heads[kind].bias);
      qkv[kind] = qkv[kind].mul(rms_scale(seen, epsilon)).mul(folded.qk_gains[kind]);
    }
    qkv[kind] = rotary.rotated(qkv[kind].transpose(0, 1)).transpose(0, 1);
  }
  const Tensor pattern = attention_pattern(qkv[0], qkv[1], attention_biases_.at(spec.window), {.cap = spec.cap},
                                           by_head(layers_[layer].sinks));
  const Tensor mixed = pattern.bmm(spec.normalizes_values ? rms_normalized(qkv[2], epsilon) : qkv[2]);
  if (values_ != nullptr) {
    values_->heads[layer].copy_(mixed.transpose(0, 1));
    values_->patterns[layer].copy_(pattern.flatten(1).index_select(1, seen_));
  }
  return product(mixed, folded.out.weight).add(folded.out.bias);
}

void BatchedEngine::run_mlp(Index layer) {
  const Range destination{graph_.mlp_destination(layer), graph_.mlp_destination(layer) + 1};
  const Range source{graph_.mlp_source(layer), graph_.mlp_source(layer) + 1};
  const Layer* const own = &layers_[layer];
  const auto record = is_recording_ ? std::make_shared<MlpRecord>() : nullptr;
  FeedForward::Record* const of_mlp = part_of(record.get(), &MlpRecord::feed_forward);
  PendingTaps no_taps({}, /*runs_to_the_end=*/true);
  const Tensor stream = read(destination)[0];
  const Tensor output =
      own->feed_forward.write(own->feed_forward.read(stream, no_taps, of_mlp), {}, no_taps, workspace_, of_mlp);
  if (values_ != nullptr) values_->mlp_outputs[layer].copy_(output);
  if (own->embedding) {
    const Tensor embedding = embedding_for(layer, sources_).mul(gates_[graph_.edges_into(destination.begin).begin]);
    if (replacement_.defined()) embedding.add_(embedding_for(layer, replacement_));
    const Tensor added =
        own->embedding->forward(stream.add(output), embedding, part_of(record.get(), &MlpRecord::embedding));
    if (values_ != nullptr) values_->embedding_outputs[layer].copy_(added);
    output.add_(added);
  }
  write(source, centered(output, architecture_));
  if (!is_recording_) return;
  nodes_.push_back(
      {destination, source, [=, this](const Tensor& gradient) {
         const Tensor d_output = centered(gradient, architecture_);
         Tensor d_stream;
         if (own->embedding)
           std::tie(d_stream, d_embeddings_[layer]) = own->embedding->backward(record->embedding, d_output);
         BackwardState pass{no_taps};
         return sum_of_gradients(
             d_stream, own->feed_forward.backward(record->feed_forward, sum_of_gradients(d_output, d_stream), pass));
       }});
}

void BatchedEngine::look_inside(const Gates& gates, const NodeValues& values) {
  std::vector<Index> seen;
  for (Index row = 0; row < batch_->rows(); ++row) {
    for (const Index other : batch_->contexts[row]) seen.push_back(row * batch_->rows() + other);
  }
  seen_ = to_tensor(seen, workspace_.device);
  values_ = &values;
  forward(gates, nullptr);
  values_ = nullptr;
}

Tensor BatchedEngine::forward(const Gates& gates, const Circuit* wanted) {
  gates_ = to_tensor(gates, workspace_.device);
  is_recording_ = wanted != nullptr;
  d_inputs_.assign(graph_.destinations(), {});
  nodes_.clear();
  // Edges are numbered by their destinations, and the layers before the first changed edge keep their outputs.
  const Index unchanged = is_recording_ ? 0 : std::ranges::mismatch(last_gates_, gates).in1 - last_gates_.begin();
  last_gates_ = gates;
  for (Index layer = 0; layer < architecture_.layers(); ++layer) {
    if (graph_.edges_into(graph_.mlp_destination(layer)).end <= unchanged) continue;
    const Range sources{graph_.head_source(layer, 0), graph_.mlp_source(layer)};
    write(sources, run_with_autograd({graph_.head_destination(layer, HeadInput::q, 0), graph_.mlp_destination(layer)},
                                     sources, [&](const Tensor& stream) { return heads(layer, stream); }));
    run_mlp(layer);
  }
  return run_with_autograd({graph_.logits(), graph_.logits() + 1}, {}, [&](const Tensor& stream) {
    return rms_normalized(stream, architecture_.norm_epsilon)[0].narrow(0, 0, batch_->final_rows);
  });
}

std::vector<float> BatchedEngine::backward(const Tensor& d_final, const Tensor& differences) {
  const Tensor gradient = at::zeros_like(gates_);
  const Tensor d_sources = at::zeros_like(sources_);
  const Tensor factors = differences.defined() ? differences : sources_;
  for (; !nodes_.empty(); nodes_.pop_back()) {
    const auto& [destinations, outputs, through_node] = nodes_.back();
    const Tensor d_inputs =
        through_node(outputs.size() == 0 ? d_final : d_sources.slice(0, outputs.begin, outputs.end));
    std::ranges::copy(d_inputs.unbind(), d_inputs_.begin() + destinations.begin);
    for (const Range readers : readers_alike(destinations)) {
      for (const Segment& segment : segments_read_by(readers.begin)) {
        const auto [first, end] = segment.sources;
        const Tensor d_sum =
            sum_gradient(segment, readers, d_inputs.narrow(0, readers.begin - destinations.begin, readers.size()))
                .flatten(1);
        edges_between(gradient, segment, readers).copy_(d_sum.mm(factors.slice(0, first, end).flatten(1).t()));
        d_sources.slice(0, first, end).flatten(1).addmm_(edges_between(gates_, segment, readers).t(), d_sum);
      }
    }
  }
  for (const auto& [layer, d_embedding] : d_embeddings_)
    gradient[graph_.edges_into(graph_.mlp_destination(layer)).begin].add_(
        d_embedding.mul(embedding_for(layer, factors)).sum());
  return to_vector<float>(gradient);
}

Tensor BatchedEngine::input_gradient(Index destination, Index source) const {
  const std::vector<Segment> segments = segments_read_by(destination);
  const auto own = std::ranges::find_if(segments, [&](const Segment& each) { return source < each.sources.end; });
  if (own == segments.end()) return d_inputs_[destination].narrow(0, 0, 0);
  Tensor gradient = sum_gradient(*own, {destination, destination + 1}, d_inputs_[destination].unsqueeze(0))[0];
  if (source > 0 || d_embeddings_.empty()) return gradient;
  const Index width = architecture_.layer_embedding_width();
  gradient = at::constant_pad_nd(gradient, {0, extra_input_entries(architecture_) * architecture_.d_model});
  if (const Index layer = graph_.layer_of_destination(destination); destination == graph_.mlp_destination(layer))
    gradient.narrow(1, architecture_.d_model + layer * width, width).copy_(d_embeddings_.at(layer)[0]);
  return gradient;
}

}  // namespace

Tensor input_in(const Tensor& sources, const EdgeGraph& graph) {
  if (sources.size(0) == graph.sources()) return sources[0];
  return at::cat({sources.slice(0, 0, 1), sources.slice(0, graph.sources())}).transpose(0, 1).flatten(1);
}

bool adds_sources_plainly(const Architecture& model) {
  return std::ranges::none_of(model.blocks, [](const BlockSpec& block) {
    return block.output_norms || block.scales_stream || block.layer_embedding || block.attention()->keys_from;
  });
}

std::unique_ptr<Engine> make_batched_engine(const Checkpoint& checkpoint, const EdgeGraph& graph,
                                            const Device& device) {
  return std::make_unique<BatchedEngine>(checkpoint, graph, device);
}

}  // namespace mechgraph
