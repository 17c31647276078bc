#include <map>

#include "engine/edges/engine.hpp"
#include "engine/edges/table.hpp"
#include "engine/edges/tree_attention.hpp"
#include "engine/edges/tuned_block.hpp"
#include "engine/edges/work_plan.hpp"
#include "engine/layers/activation.hpp"

namespace mechgraph {
namespace {

class TunedEngine : public Engine {
 public:
  TunedEngine(const Checkpoint& checkpoint, EdgeGraph graph, const Device& device);

  Whole run_whole(const Batch& batch, const Tensor& embedding, bool records) override;
  void load(const Batch& batch, const Tensor& embedding, const Tensor& replacement) override;
  Tensor forward(const Gates& gates, const Circuit* wanted) override;
  void look_inside(const Gates& gates, const NodeValues& values) override;
  Tensor differences() override;
  std::vector<float> backward(const Tensor& d_final, const Tensor& differences) override;
  Tensor input_gradient(Index destination, Index /*source*/) const override {
    return input_of(destination, plan_.backward());
  }

 private:
  Tensor input_of(Index destination, const WorkPlan::Rows& pass) const {
    return inputs_[destination].narrow(0, 0, pass.destinations[destination]);
  }

  /// A block's part of a record, which starts with the input.
  Tensor of_block(const Tensor& record, Index layer) const {
    const Index width = TunedBlock::recorded_floats(architecture_);
    return record.narrow(1, architecture_.d_model + layer * width, width);
  }
  bool has_record() const { return replacement_.defined() && replacement_.dim() == 2; }
  /// The replacement of the input's output, or of an MLP's.
  Tensor replaced(Index source) const;
  void sum_replacements();

  void read_inputs(Range destinations);
  void project(const Reversible& layer, Index destination, const Tensor& out) const;
  void write_source(const Reversible& layer, const Tensor& x, Index source) const;
  void forward_head(Index layer, Index head) const;
  void forward_mlp(Index layer);

  /// 0 also if there is no such edge, or no gradient comes through it.
  float live_gate(Index source, Index destination) const;
  /// Sums into `d_outputs_` the gradients that later layers give to those of a layer's nodes that reach the logits, and
  /// returns their entries there. Memory is the limit, so heads and MLP share one pass.
  std::vector<Index> pull_gradients(Index layer);
  /// Replaces the destination's input by its gradient.
  void project_backward(const Reversible& layer, const Tensor& d_out, Index destination) const;
  void backward_head(Index layer, Index head) const;
  void backward_mlp(Index layer);
  std::vector<Reader> readers() const;

  Architecture architecture_;
  /// The first block's attention. The others differ from it only in their window.
  AttentionSpec attention_spec_;
  MlpSpec mlp_spec_;
  EdgeGraph graph_;
  Device device_;
  std::vector<TunedBlock> blocks_;
  WorkPlan plan_{graph_};

  const Batch* batch_ = nullptr;
  std::optional<Rotary> rotary_;
  Tensor replacement_;
  /// By number of sources read: the sum of their replacements.
  std::map<Index, Tensor> bases_;
  const Circuit* wanted_ = nullptr;
  /// Set during `look_inside`.
  const NodeValues* values_ = nullptr;
  /// Whether a destination's input is all zeros.
  std::vector<bool> is_empty_;

  // Views of the buffers below, for this batch.
  Tensor sources_;    ///< [sources, rows, d_model]: o - r
  Tensor inputs_;     ///< [destinations, rows, d_model]: normalised; after the backward pass, the sums' gradients
  Tensor scales_;     ///< [destinations, rows]
  Tensor qkv_;        ///< [layers, heads, 3, rows, d_head]
  Tensor attention_;  ///< [layers, heads, all contexts]
  Tensor slopes_;     ///< [layers, rows, outputs of mlp_in], of the activation
  Tensor d_outputs_;  ///< [heads and the MLP, rows, d_model]
  Buffer source_memory_, input_memory_, d_output_memory_, hidden_memory_;
  Buffer scale_memory_, qkv_memory_, attention_memory_, slope_memory_, d_hidden_memory_;
};

TunedEngine::TunedEngine(const Checkpoint& checkpoint, EdgeGraph graph, const Device& device)
    : architecture_(checkpoint.architecture()),
      attention_spec_(*architecture_.blocks.front().attention()),
      mlp_spec_(architecture_.blocks.front().mlp.value()),
      graph_(std::move(graph)),
      device_(device),
      is_empty_(graph_.destinations()),
      source_memory_(device, operand_type(device)),
      input_memory_(device, operand_type(device)),
      d_output_memory_(device, operand_type(device)),
      hidden_memory_(device, operand_type(device)),
      scale_memory_(device, at::kFloat),
      qkv_memory_(device, at::kFloat),
      attention_memory_(device, at::kFloat),
      slope_memory_(device, at::kFloat),
      d_hidden_memory_(device, at::kFloat) {
  for (Index layer = 0; layer < architecture_.layers(); ++layer) {
    const BlockWeights weights = checkpoint.block(layer);
    blocks_.emplace_back(FoldedAttention(checkpoint, layer, weights), FoldedMlp(weights, architecture_), device);
  }
}

Engine::Whole TunedEngine::run_whole(const Batch& batch, const Tensor& embedding, bool records) {
  const Rotary rotary(attention_spec_.rotary, to_tensor(batch.positions, device_), device_);
  const Tensor stream = embedding.clone();
  const Tensor record = embedding.new_empty(
      {batch.rows(), records ? recorded_floats(architecture_, device_) : TunedBlock::recorded_floats(architecture_)});
  if (records) record.narrow(1, 0, architecture_.d_model).copy_(embedding);
  for (Index layer = 0; layer < architecture_.layers(); ++layer) {
    const Index rows = records || layer + 1 < architecture_.layers() ? batch.rows() : batch.final_rows;
    blocks_[layer].run_whole(architecture_, layer, batch, rotary, rows, stream,
                             records ? of_block(record, layer) : record);
  }
  return {normalized_stream(stream.narrow(0, 0, batch.final_rows), architecture_), records ? record : Tensor()};
}

Tensor TunedEngine::replaced(Index source) const {
  if (!has_record()) return replacement_[source];
  if (source == 0) return replacement_.narrow(1, 0, architecture_.d_model);
  return of_block(replacement_, (source - 1) / (attention_spec_.heads + 1)).slice(1, attention_spec_.width());
}

void TunedEngine::sum_replacements() {
  Tensor sum = bases_[1] = replaced(0).contiguous();
  for (Index layer = 0; layer < architecture_.layers(); ++layer) {
    const Index mlp = graph_.mlp_source(layer);
    const Tensor heads =
        has_record() ? blocks_[layer].all_out(of_block(replacement_, layer).narrow(1, 0, attention_spec_.width()))
                     : replacement_.slice(0, graph_.head_source(layer, 0), mlp).sum(0);
    bases_[mlp] = heads.add_(sum);
    sum = bases_[mlp + 1] = heads.add(replaced(mlp));
  }
}

void TunedEngine::load(const Batch& batch, const Tensor& embedding, const Tensor& replacement) {
  batch_ = &batch;
  replacement_ = replacement;
  rotary_.emplace(attention_spec_.rotary, to_tensor(batch.positions, device_), device_);
  plan_.start_batch(batch.rows(), batch.final_rows);

  const Index rows = batch.rows();
  const Index layers = architecture_.layers();
  const Index heads = attention_spec_.heads;
  // With an odd stride, one row's entries do not compete for the same sets of the cache.
  const auto table = [&](Buffer& memory, Index entries) {
    return memory.view({entries, rows | 1, architecture_.d_model}).narrow(1, 0, rows);
  };
  sources_ = table(source_memory_, graph_.sources());
  inputs_ = table(input_memory_, graph_.destinations());
  d_outputs_ = table(d_output_memory_, heads + 1);
  scales_ = scale_memory_.view({graph_.destinations(), rows});
  qkv_ = qkv_memory_.view({layers, heads, 3, rows, attention_spec_.d_head});
  attention_ = attention_memory_.view({layers, heads, batch.contexts.total()});
  slopes_ = slope_memory_.view({layers, rows, blocks_[0].mlp_in.outputs()});

  sources_[0].copy_(replacement.defined() ? embedding.sub(replaced(0)) : embedding);
  if (replacement.defined()) sum_replacements();
}

void TunedEngine::read_inputs(Range destinations) {
  std::vector<Sum> sums;
  for (Index destination = destinations.begin; destination < destinations.end; ++destination) {
    if (!plan_.computes_destination(destination)) continue;
    Sum& sum = sums.emplace_back(destination, plan_.forward().destinations[destination]);
    const Range edges = graph_.edges_into(destination);
    for (Index source = 0; source < edges.size(); ++source) {
      if (const float gate = plan_.gates()[edges.begin + source]; gate != 0) sum.terms.push_back({source, gate});
    }
    is_empty_[destination] = sum.terms.empty() && !replacement_.defined();
  }
  const Tensor base = replacement_.defined() ? bases_.at(graph_.edges_into(destinations.begin).size()) : Tensor();
  std::ranges::stable_sort(sums, {}, &Sum::rows);
  mix_and_normalize(sources_, plan_.forward().nodes, sums, base, architecture_.norm_epsilon, inputs_, scales_);
}

void TunedEngine::project(const Reversible& layer, Index destination, const Tensor& out) const {
  if (is_empty_[destination]) {
    out.copy_(layer.constant);
  } else {
    layer.apply(input_of(destination, plan_.forward()), out);
  }
}

void TunedEngine::write_source(const Reversible& layer, const Tensor& x, Index source) const {
  const Tensor out = sources_[source].narrow(0, 0, x.size(0));
  if (replacement_.defined()) out.copy_(replaced(source).slice(0, 0, x.size(0))).neg_();
  layer.apply(x, out, replacement_.defined() ? Epilogue::add_to_output : Epilogue::none);
}

void TunedEngine::forward_head(Index layer, Index head) const {
  const Tensor qkv = qkv_[layer][head];
  for (const HeadInput input : {HeadInput::q, HeadInput::k, HeadInput::v}) {
    const Index destination = graph_.head_destination(layer, input, head);
    if (!plan_.computes_destination(destination)) continue;
    const auto kind = static_cast<Index>(input);
    const Tensor out = qkv[kind].narrow(0, 0, plan_.forward().destinations[destination]);
    project(blocks_[layer].qkv[kind * attention_spec_.heads + head], destination, out);
    if (input != HeadInput::v) rotary_.value().rotate(out.unsqueeze(1));
  }
  const Index source = graph_.head_source(layer, head);
  const Tensor mixed = qkv.new_empty({plan_.forward().nodes[source], attention_spec_.d_head});
  attend(batch_->contexts, *architecture_.blocks[layer].attention(), qkv, attention_[layer][head], mixed);
  if (values_ != nullptr) values_->heads[layer].select(1, head).copy_(mixed);
  const Reversible& projection = blocks_[layer].out[head];
  if (!has_record()) {
    write_source(projection, mixed.to(sources_.scalar_type()), source);
    return;
  }
  // The two outputs are subtracted before their projection, whose bias then cancels.
  mixed.sub_(of_block(replacement_, layer).narrow(0, 0, mixed.size(0)).narrow(1, head * mixed.size(1), mixed.size(1)));
  projection.apply(mixed.to(sources_.scalar_type()),
                   sources_[source].narrow(0, 0, mixed.size(0)).copy_(projection.constant.neg()),
                   Epilogue::add_to_output);
}

void TunedEngine::forward_mlp(Index layer) {
  const Index destination = graph_.mlp_destination(layer);
  const Index source = graph_.mlp_source(layer);
  read_inputs({destination, destination + 1});
  // Without an input, all rows are the first one.
  const Index rows = plan_.forward().nodes[source];
  const Index distinct = is_empty_[destination] ? 1 : rows;
  const Tensor slopes = slopes_[layer].narrow(0, 0, distinct);
  const Tensor hidden = hidden_memory_.view({distinct, mlp_spec_.d_mlp});
  project(blocks_[layer].mlp_in, destination, slopes);
  Tensor kept;
  activate(slopes, hidden, mlp_spec_, &kept);
  if (values_ != nullptr) {
    const auto& [weight, bias] = blocks_[layer].mlp_mean;
    values_->mlp_outputs[layer].copy_(blocks_[layer].mlp_out(hidden).add_(bias.addmm(hidden.to(at::kFloat), weight)));
  }
  write_source(blocks_[layer].mlp_out, hidden, source);
  if (distinct == rows) return;
  for (const Tensor& result : {slopes_[layer], sources_[source]}) result.slice(0, 1, rows).copy_(result[0]);
}

Tensor TunedEngine::forward(const Gates& gates, const Circuit* wanted) {
  wanted_ = wanted;
  plan_.plan(gates, wanted);
  for (Index layer = 0; layer < architecture_.layers(); ++layer) {
    read_inputs({graph_.head_destination(layer, HeadInput::q, 0), graph_.mlp_destination(layer)});
    std::vector<Index> heads;
    for (Index head = 0; head < attention_spec_.heads; ++head) {
      if (plan_.computes_node(graph_.head_source(layer, head))) heads.push_back(head);
    }
    for_each_head(heads, [&](Index head) { forward_head(layer, head); });
    if (plan_.computes_node(graph_.mlp_source(layer))) forward_mlp(layer);
  }
  read_inputs({graph_.logits(), graph_.logits() + 1});
  return input_of(graph_.logits(), plan_.forward()).to(at::kFloat, /*non_blocking=*/false, /*copy=*/true);
}

void TunedEngine::look_inside(const Gates& gates, const NodeValues& values) {
  // Every node has an edge into the logits, and is computed if that edge's gradient is wanted.
  Circuit last_edges(graph_, false);
  const Range edges = graph_.edges_into(graph_.logits());
  for (Index edge = edges.begin; edge < edges.end; ++edge) last_edges.set(edge, true);
  values_ = &values;
  forward(gates, &last_edges);
  values.patterns.copy_(attention_);
  values_ = nullptr;
  wanted_ = nullptr;
}

Tensor TunedEngine::differences() {
  const Tensor copy = sources_.clone();
  for (Index source = 1; source < graph_.sources(); ++source)
    copy[source].slice(0, plan_.forward().nodes[source]).zero_();
  return copy;
}

float TunedEngine::live_gate(Index source, Index destination) const {
  const Range edges = graph_.edges_into(destination);
  const bool is_live = source < edges.size() && plan_.backward().destinations[destination] > 0;
  return is_live ? plan_.gates()[edges.begin + source] : 0;
}

std::vector<Index> TunedEngine::pull_gradients(Index layer) {
  std::vector<Sum> sums;
  for (Index entry = 0; entry <= attention_spec_.heads; ++entry) {
    const Index source = graph_.head_source(layer, entry);
    if (plan_.backward().nodes[source] == 0) continue;
    Sum& sum = sums.emplace_back(entry, plan_.backward().nodes[source]);
    for (Index destination = graph_.mlp_destination(layer) + 1; destination < graph_.destinations(); ++destination) {
      if (const float gate = live_gate(source, destination); gate != 0) sum.terms.push_back({destination, gate});
    }
  }
  mix(inputs_, plan_.backward().destinations, sums, d_outputs_);
  return column(sums, &Sum::entry);
}

void TunedEngine::project_backward(const Reversible& layer, const Tensor& d_out, Index destination) const {
  const Tensor input = input_of(destination, plan_.backward());
  if (input.size(0) == 0) return;
  thread_local Buffer memory(device_, at::kFloat);
  const Tensor d_input = memory.view(input.sizes());
  layer.apply_transposed(d_out.narrow(0, 0, input.size(0)).to(input.scalar_type()), d_input);
  normalize_backward(d_input, scales_[destination], input);
}

void TunedEngine::backward_head(Index layer, Index head) const {
  const Index source = graph_.head_source(layer, head);
  const Index rows = plan_.backward().nodes[source];
  const Tensor qkv = qkv_[layer][head];
  const Tensor d_mixed = qkv.new_empty({rows, attention_spec_.d_head});
  const Tensor d_qkv = qkv.new_empty(qkv.sizes());
  const Tensor d_output = d_outputs_[head].narrow(0, 0, rows);
  const Index mlp = graph_.mlp_destination(layer);
  if (const float gate = live_gate(source, mlp); gate != 0) {
    const Tensor d_mlp = input_of(mlp, plan_.backward());
    d_output.narrow(0, 0, d_mlp.size(0)).add_(d_mlp, gate);
  }
  blocks_[layer].out[head].apply_transposed(d_output, d_mixed);
  attend_backward(batch_->contexts, qkv, attention_[layer][head], d_mixed, d_qkv);
  rotary_.value().rotate_back(d_qkv.narrow(0, 0, 2).transpose(0, 1));
  for (const HeadInput input : {HeadInput::q, HeadInput::k, HeadInput::v}) {
    const auto kind = static_cast<Index>(input);
    project_backward(blocks_[layer].qkv[kind * attention_spec_.heads + head], d_qkv[kind],
                     graph_.head_destination(layer, input, head));
  }
}

void TunedEngine::backward_mlp(Index layer) {
  const Index rows = plan_.backward().destinations[graph_.mlp_destination(layer)];
  if (rows == 0) return;
  const Tensor d_hidden = d_hidden_memory_.view({rows, mlp_spec_.d_mlp});
  blocks_[layer].mlp_out.apply_transposed(d_outputs_[attention_spec_.heads].narrow(0, 0, rows), d_hidden);
  const Tensor slopes = slopes_[layer].narrow(0, 0, rows);
  slopes.view({rows, -1, mlp_spec_.d_mlp}).mul_(d_hidden.unsqueeze(1));
  project_backward(blocks_[layer].mlp_in, slopes, graph_.mlp_destination(layer));
}

std::vector<Reader> TunedEngine::readers() const {
  std::vector<Reader> all;
  for (Index destination = 0; destination < graph_.destinations(); ++destination) {
    const Range edges = graph_.edges_into(destination);
    Reader reader{destination, plan_.backward().destinations[destination], edges.begin};
    for (Index source = 0; reader.rows > 0 && source < edges.size(); ++source) {
      if (wanted_->has(edges.begin + source)) reader.sources.push_back(source);
    }
    if (!reader.sources.empty()) all.push_back(std::move(reader));
  }
  std::ranges::stable_sort(all, {}, &Reader::rows);
  return all;
}

std::vector<float> TunedEngine::backward(const Tensor& d_final, const Tensor& differences) {
  normalize_backward(d_final.contiguous(), scales_[graph_.logits()], input_of(graph_.logits(), plan_.forward()));
  for (Index layer = architecture_.layers() - 1; layer >= 0; --layer) {
    std::vector<Index> nodes = pull_gradients(layer);
    if (std::erase(nodes, attention_spec_.heads) > 0) backward_mlp(layer);
    for_each_head(nodes, [&](Index head) { backward_head(layer, head); });
  }
  plan_.forget();  // the inputs are overwritten
  return edge_products(differences.defined() ? differences : sources_, plan_.forward().nodes, inputs_, readers(),
                       graph_.edges());
}

}  // namespace

bool suits_tuned_engine(const Architecture& model, const Device& device) {
  const BlockSpec& first = model.blocks.front();
  const auto is_plain = [&](const BlockSpec& block) {
    const AttentionSpec& own = *block.attention();
    return block.input_norms && block.mlp && !block.experts && !block.mlp->clamp &&
           block.mlp->d_mlp == first.mlp.value().d_mlp && own.qk_norm == AttentionSpec::QkNorm::none && !own.cap &&
           own.passes_value_bias() && own.d_head == first.attention()->d_head &&
           own.rotary == first.attention()->rotary;
  };
  return torch_device(device).is_cpu() && model.d_model % max_lanes == 0 && adds_sources_plainly(model) &&
         std::ranges::all_of(model.blocks, is_plain);
}

Index recorded_floats(const Architecture& model, const Device& device) {
  if (suits_tuned_engine(model, device)) return model.d_model + model.layers() * TunedBlock::recorded_floats(model);
  return (1 + model.layers() * (model.blocks.front().mixer_heads() + 1) + extra_input_entries(model)) * model.d_model;
}

std::unique_ptr<Engine> make_tuned_engine(const Checkpoint& checkpoint, const EdgeGraph& graph, const Device& device) {
  return std::make_unique<TunedEngine>(checkpoint, graph, device);
}

}  // namespace mechgraph
