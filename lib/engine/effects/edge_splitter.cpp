#include "engine/effects/edge_splitter.hpp"

#include <ATen/ops/linalg_vecdot.h>
#include <ATen/ops/zeros.h>

#include "engine/edges/folded.hpp"
#include "engine/effects/code_algebra.hpp"

namespace mechgraph {
namespace {

/// The mean gradients of the logit difference at what the bundles' edges carry, over the steps of EAP-IG.
class EdgeGradients {
 public:
  EdgeGradients(std::span<const Bundle> bundles, const Architecture& model, Index rows)
      : is_plain_(adds_sources_plainly(model)), rows_(rows) {
    for (const Bundle& bundle : bundles) {
      for (Edges& edges : parts_of(bundle)) sums_.try_emplace(std::move(edges));
    }
  }

  /// The engine's loss is minus the logit difference.
  void add_step(const Engine& engine, Index steps) {
    for (auto& [edges, sum] : sums_) {
      for (const Index destination : edges.second) {
        const Tensor gradient = engine.input_gradient(destination, edges.first);
        if (gradient.size(0) == 0) continue;
        if (!sum.defined()) sum = gradient.new_zeros({rows_, gradient.size(1)}, at::kFloat);
        sum.narrow(0, 0, gradient.size(0)).sub_(gradient, 1.0 / steps);
      }
    }
  }

  /// The summed gradient of a bundle. Undefined if none of its edges reaches the logits.
  Tensor sum_over(const Bundle& bundle) const {
    Tensor total;
    for (const Edges& edges : parts_of(bundle)) {
      if (const Tensor& sum = sums_.at(edges); sum.defined()) total = total.defined() ? total.add_(sum) : sum.clone();
    }
    return total;
  }

 private:
  /// A source, and some of its destinations.
  using Edges = std::pair<Index, std::vector<Index>>;

  /// Where sources add plainly, all bundles share one gradient for each destination.
  std::vector<Edges> parts_of(const Bundle& bundle) const {
    if (!is_plain_) return {{bundle.source, bundle.destinations}};
    std::vector<Edges> parts;
    parts.reserve(bundle.destinations.size());
    for (const Index destination : bundle.destinations) parts.emplace_back(0, std::vector{destination});
    return parts;
  }

  bool is_plain_;
  Index rows_;
  std::map<Edges, Tensor> sums_;
};

}  // namespace

Hook hook_of_source(const EdgeGraph& graph, Index source) {
  const Index layer = (source - 1) / (graph.shape().heads + 1);
  return {layer, source == graph.mlp_source(layer) ? Hook::Point::mlp_out : Hook::Point::z};
}

EdgeSplitter::EdgeSplitter(const Checkpoint& checkpoint, MaskedModel& model, std::vector<PlacedDictionary> dictionaries,
                           Device device)
    : architecture_(checkpoint.architecture()),
      runner_(&model.runner()),
      dictionaries_(std::move(dictionaries)),
      device_(std::move(device)) {
  const at::Device place = torch_device(device_);
  for (Index layer = 0; layer < architecture_.layers(); ++layer) {
    const BlockWeights block = checkpoint.block(layer);
    const Tensor of_values = value_bias(block, architecture_.blocks[layer], true);
    const auto& [weight, bias] = block.mixer_out;
    layers_.push_back({{weight.contiguous().to(place),
                        bias.add(of_values.matmul(weight)).div(runner_->graph().shape().heads).to(place)},
                       of_values.to(place)});
  }
}

Index EdgeSplitter::weight_bytes(const Architecture& model) {
  Index widths = 0;
  for (const BlockSpec& block : model.blocks) widths += block.mixer_width();
  return widths * model.d_model * Index{sizeof(float)};
}

const PlacedDictionary* EdgeSplitter::dictionary_at(Hook hook) const {
  const auto found = std::ranges::find(dictionaries_, hook, &PlacedDictionary::hook);
  return found == dictionaries_.end() ? nullptr : &*found;
}

EncodedBatch EdgeSplitter::read(Hook hook, const NodeValues& inner, const TokenRows* rows) const {
  Tensor values =
      hook.point == Hook::Point::z
          ? inner.heads[hook.layer].flatten(1).add(layers_[hook.layer].value_bias)
          : (hook.point == Hook::Point::mlp_out ? inner.mlp_outputs : inner.embedding_outputs)[hook.layer].clone();
  const PlacedDictionary* dictionary = dictionary_at(hook);
  if (dictionary == nullptr) return {values};
  values = dictionary->sites().prepare(hook, values);
  return rows == nullptr ? dictionary->read(values, {}, full_.at(hook)) : dictionary->read(values, {}, *rows);
}

EdgeSplitter::EncodedHooks EdgeSplitter::read_all(const NodeValues& inner, const TokenRows& rows) const {
  EncodedHooks readings;
  for (Index layer = 0; layer < architecture_.layers(); ++layer) {
    for (const Hook::Point point : {Hook::Point::z, Hook::Point::mlp_out})
      readings[{layer, point}] = read({layer, point}, inner, &rows);
    if (const Hook added{layer, Hook::Point::layer_embedding_out}; inner.embedding_outputs.defined())
      readings[added] = read(added, inner, &rows);
  }
  return readings;
}

void EdgeSplitter::load(Prompts prompts) {
  full_.clear();
  corrupt_.clear();
  runner_->load(prompts, false);
  const Batch& batch = runner_->batch();
  full_ = read_all(runner_->look_inside(Gates(runner_->graph().edges(), 1)), {batch.tokens, batch.positions});
  if (runner_->ablation() == Ablation::interchange)
    corrupt_ = read_all(runner_->look_inside_corrupt(), {batch.corrupt, batch.positions});
}

void EdgeSplitter::add_fit(const EncodedHooks& readings, const FitPlaces& places, std::span<double> sums) const {
  const std::vector<float> uses = runner_->batch().uses();
  for (const auto& [hook, range] : places) readings.at(hook).add_fit(part(sums, range), uses);
}

EdgeSplitter::Difference EdgeSplitter::difference_at(Hook hook, const EncodedBatch& reading) const {
  const PlacedDictionary* dictionary = dictionary_at(hook);
  const bool has_corrupt = runner_->ablation() == Ablation::interchange;
  Difference difference{.error = has_corrupt ? reading.values.sub(corrupt_.at(hook).values) : reading.values,
                        .bias = reading.values.new_zeros({reading.values.size(1)})};
  if (dictionary != nullptr) {
    const SparseCodes codes = has_corrupt ? code_difference(reading.codes, corrupt_.at(hook).codes) : reading.codes;
    difference.features.emplace(codes, dictionary->decoder(), device_);
    if (!has_corrupt) difference.bias = dictionary->bias();
    difference.error = difference.error.sub(dictionary->decode(codes)).sub_(difference.bias);
  }
  if (hook.point == Hook::Point::z && !has_corrupt) {
    // As much of the values' bias as the reading has. The model gives it to all heads in equal shares instead.
    const Tensor of_values = layers_[hook.layer].value_bias.clone();
    difference.bias =
        difference.bias.sub(dictionary == nullptr ? of_values : dictionary->sites().prepare(hook, of_values));
  }
  return difference;
}

void EdgeSplitter::add_input_terms(const Bundle& bundle, const Tensor& gradient, std::span<double> sums,
                                   PendingSums& pending) const {
  pending.add(at::linalg_vecdot(runner_->input_difference(), gradient),
              [this, &bundle, sums](std::span<const double> terms) {
                for (std::size_t row = 0; row < terms.size(); ++row) {
                  sums[bundle.terms.begin + runner_->batch().tokens[row]] += terms[row];
                  sums[bundle.totals + Bundle::features] += terms[row];
                }
              });
}

void EdgeSplitter::add_node_terms(const Bundle& bundle, const Tensor& gradient, const Difference& difference,
                                  std::span<double> sums, PendingSums& pending) const {
  const EdgeGraph& graph = runner_->graph();
  const Hook hook = hook_of_source(graph, bundle.source);
  const bool is_head = hook.point == Hook::Point::z;
  const Index width = is_head ? architecture_.blocks[hook.layer].attention()->d_head : architecture_.d_model;
  const Index first = is_head ? (bundle.source - graph.head_source(hook.layer, 0)) * width : 0;
  const Affine& out = layers_[hook.layer].attention_out;
  const Tensor at_hook = is_head ? gradient.mm(out.weight.narrow(0, first, width).t()) : gradient;

  const std::span<double> totals = sums.subspan(bundle.totals, Bundle::parts);
  if (difference.features)
    difference.features->add(at_hook, first, part(sums, bundle.terms), totals[Bundle::features], 1, pending);
  pending.add_inner_product(difference.error.narrow(1, first, width), at_hook, totals[Bundle::error]);
  if (runner_->ablation() == Ablation::interchange) return;
  pending.add_inner_product(difference.bias.narrow(0, first, width), at_hook, totals[Bundle::bias]);
  if (is_head) pending.add_inner_product(out.bias, gradient, totals[Bundle::bias]);
  if (runner_->ablation() == Ablation::mean)
    pending.add_inner_product(runner_->mean_output(bundle.source), gradient, totals[Bundle::bias], -1);
}

std::vector<float> EdgeSplitter::add_terms(const Gates& gates, std::span<const Bundle> bundles, Index steps,
                                           const FitPlaces& places, std::span<double> sums) {
  const EdgeGraph& graph = runner_->graph();
  Circuit wanted(graph, false);
  std::map<Hook, std::vector<const Bundle*>> by_hook;
  for (const auto& entry : places) by_hook[entry.first];
  for (const Bundle& bundle : bundles) {
    for (const Index destination : bundle.destinations)
      wanted.set(graph.edges_into(destination).begin + bundle.source, true);
    if (bundle.source != 0) by_hook[hook_of_source(graph, bundle.source)].push_back(&bundle);
  }
  EdgeGradients gradients(bundles, architecture_, runner_->batch().rows());
  Gradient scores{0, std::vector<float>(graph.edges())};
  runner_->add_integrated_gradient(gates, wanted, Loss::logit_diff, steps, scores,
                                   [&](const Engine& engine) { gradients.add_step(engine, steps); });

  const bool is_full = std::ranges::count(gates, 1.0F) == std::ssize(gates);
  const NodeValues inner = is_full ? NodeValues() : runner_->look_inside(gates);
  EncodedHooks readings;
  PendingSums pending;
  for (const auto& [hook, own] : by_hook) {
    const auto reading_at = [&](Hook place) { return is_full ? full_.at(place) : read(place, inner, nullptr); };
    Difference difference = difference_at(hook, readings[hook] = reading_at(hook));
    // No dictionary reads what the embedding for the block adds to an MLP's node.
    if (const Hook added{hook.layer, Hook::Point::layer_embedding_out};
        hook.point == Hook::Point::mlp_out && full_.contains(added))
      difference.error = difference.error.add(difference_at(added, reading_at(added)).error);
    for (const Bundle* bundle : own) {
      // The model centres what is written to the stream, and a dictionary may not.
      if (const Tensor gradient = gradients.sum_over(*bundle); gradient.defined())
        add_node_terms(*bundle, centered(gradient, architecture_), difference, sums, pending);
    }
    pending.finish();
  }
  for (const Bundle& bundle : bundles) {
    const Tensor gradient = bundle.source == 0 ? gradients.sum_over(bundle) : Tensor();
    if (gradient.defined()) add_input_terms(bundle, gradient, sums, pending);
  }
  pending.finish();
  add_fit(readings, places, sums);
  std::ranges::transform(scores.gates, scores.gates.begin(), std::negate());
  return scores.gates;
}

void EdgeSplitter::add_outcomes(const Gates& gates, std::span<double> sums) {
  for (const Outcome& outcome : runner_->outcomes(gates)) {
    sums[0] += outcome.logit_diff;
    sums[1] += outcome.logit_diff > 0 ? 1 : 0;
  }
}

Tensor EdgeSplitter::patterns(const Gates& gates, Index tokens) {
  const Tensor all = runner_->look_inside(gates).patterns.cpu();
  const Batch& batch = runner_->batch();
  const std::span<const Index> rows = batch.contexts[batch.ends.front()];
  const Index first = std::ssize(rows) - tokens;
  Tensor shown = at::zeros({architecture_.layers(), runner_->graph().shape().heads, tokens, tokens});
  for (Index query = 0; query < tokens; ++query) {
    shown.select(2, query)
        .narrow(2, 0, query + 1)
        .copy_(all.narrow(2, batch.contexts.offsets[rows[first + query]] + first, query + 1));
  }
  return shown;
}

}  // namespace mechgraph
