#include "engine/effects/edge_splitter.hpp"

#include <ATen/ops/linalg_vecdot.h>
#include <ATen/ops/zeros.h>

#include "engine/edges/folded.hpp"
#include "engine/effects/code_algebra.hpp"

namespace mechgraph {
namespace {

/// The mean gradients of the logit difference at the destinations that bundles read, over the steps of EAP-IG.
class DestinationGradients {
 public:
  DestinationGradients(std::span<const Bundle> bundles, Index rows) : rows_(rows) {
    for (const Bundle& bundle : bundles) {
      for (const Index destination : bundle.destinations) sums_.try_emplace(destination);
    }
  }

  /// The engine's loss is minus the logit difference.
  void add_step(const Engine& engine, Index steps) {
    for (auto& [destination, sum] : sums_) {
      const Tensor gradient = engine.input_gradient(destination);
      if (gradient.size(0) == 0) continue;
      if (!sum.defined()) sum = gradient.new_zeros({rows_, gradient.size(1)}, at::kFloat);
      sum.narrow(0, 0, gradient.size(0)).sub_(gradient, 1.0 / steps);
    }
  }

  /// Undefined if none of them reaches the logits.
  Tensor sum_over(const std::vector<Index>& destinations) const {
    Tensor total;
    for (const Index destination : destinations) {
      if (const Tensor& sum = sums_.at(destination); sum.defined())
        total = total.defined() ? total.add_(sum) : sum.clone();
    }
    return total;
  }

 private:
  Index rows_;
  std::map<Index, Tensor> sums_;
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
  for (Index layer = 0; layer < architecture_.layers; ++layer) {
    const BlockWeights block = checkpoint.block(layer);
    const Tensor value_bias = checkpoint.value_bias(layer, true);
    const auto& [weight, bias] = block.attention_out;
    layers_.push_back(
        {{weight.contiguous().to(place), bias.add(value_bias.matmul(weight)).div(architecture_.heads).to(place)},
         value_bias.to(place),
         Linear(block.mlp.out.weight, block.mlp.out.bias, device_)});
  }
}

Index EdgeSplitter::weight_bytes(const Architecture& model) {
  return model.layers * model.d_model * (model.heads * model.d_head + model.d_mlp) * Index{sizeof(float)};
}

const PlacedDictionary* EdgeSplitter::dictionary_at(Hook hook) const {
  const auto found = std::ranges::find(dictionaries_, hook, &PlacedDictionary::hook);
  return found == dictionaries_.end() ? nullptr : &*found;
}

Reading EdgeSplitter::read(Hook hook, const Insides& insides, const TokenRows* rows) const {
  const Layer& layer = layers_[hook.layer];
  Tensor values;
  if (hook.point == Hook::Point::z) {
    values = insides.heads[hook.layer].flatten(1).add(layer.value_bias);
  } else {
    values = insides.hidden.new_empty({insides.hidden.size(1), architecture_.d_model});
    layer.mlp_out.apply(insides.hidden[hook.layer].to(operand_type(device_)), values);
  }
  const PlacedDictionary* dictionary = dictionary_at(hook);
  if (dictionary == nullptr) return {values};
  values = dictionary->sites().prepare(hook, values);
  return rows == nullptr ? dictionary->read(values, {}, full_.at(hook)) : dictionary->read(values, {}, *rows);
}

EdgeSplitter::Readings EdgeSplitter::read_all(const Insides& insides, const TokenRows& rows) const {
  Readings readings;
  for (Index layer = 0; layer < architecture_.layers; ++layer) {
    for (const Hook::Point point : {Hook::Point::z, Hook::Point::mlp_out})
      readings[{layer, point}] = read({layer, point}, insides, &rows);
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

void EdgeSplitter::add_fit(const Readings& readings, const FitPlaces& places, std::span<double> sums) const {
  const std::vector<float> uses = runner_->batch().uses();
  for (const auto& [hook, range] : places) readings.at(hook).add_fit(part(sums, range), uses);
}

EdgeSplitter::Difference EdgeSplitter::difference_at(Hook hook, const Reading& reading) const {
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
    const Tensor value_bias = layers_[hook.layer].value_bias.clone();
    difference.bias =
        difference.bias.sub(dictionary == nullptr ? value_bias : dictionary->sites().prepare(hook, value_bias));
  }
  return difference;
}

void EdgeSplitter::add_input_terms(const Bundle& bundle, const Tensor& gradient, std::span<double> sums) const {
  const auto terms = to_vector<float>(at::linalg_vecdot(runner_->input_difference(), gradient));
  for (std::size_t row = 0; row < terms.size(); ++row) {
    sums[bundle.terms.begin + runner_->batch().tokens[row]] += terms[row];
    sums[bundle.totals + Bundle::features] += terms[row];
  }
}

void EdgeSplitter::add_node_terms(const Bundle& bundle, const Tensor& gradient, const Difference& difference,
                                  std::span<double> sums) const {
  const EdgeGraph& graph = runner_->graph();
  const Hook hook = hook_of_source(graph, bundle.source);
  const bool is_head = hook.point == Hook::Point::z;
  const Index width = is_head ? architecture_.d_head : architecture_.d_model;
  const Index first = is_head ? (bundle.source - graph.head_source(hook.layer, 0)) * width : 0;
  const Affine& out = layers_[hook.layer].attention_out;
  const Tensor at_hook = is_head ? gradient.mm(out.weight.narrow(0, first, width).t()) : gradient;

  const std::span<double> totals = sums.subspan(bundle.totals, Bundle::parts);
  if (difference.features)
    totals[Bundle::features] += difference.features->add(at_hook, first, part(sums, bundle.terms));
  totals[Bundle::error] += inner_product(difference.error.narrow(1, first, width), at_hook);
  if (runner_->ablation() == Ablation::interchange) return;
  totals[Bundle::bias] += inner_product(difference.bias.narrow(0, first, width), at_hook);
  if (is_head) totals[Bundle::bias] += inner_product(out.bias, gradient);
  if (runner_->ablation() == Ablation::mean)
    totals[Bundle::bias] -= inner_product(runner_->mean_output(bundle.source), gradient);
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
  DestinationGradients gradients(bundles, runner_->batch().rows());
  Gradient scores{0, std::vector<float>(graph.edges())};
  runner_->add_integrated_gradient(gates, wanted, Loss::logit_diff, steps, scores,
                                   [&](const Engine& engine) { gradients.add_step(engine, steps); });

  const bool is_full = std::ranges::count(gates, 1.0F) == std::ssize(gates);
  const Insides insides = is_full ? Insides() : runner_->look_inside(gates);
  Readings readings;
  for (const auto& [hook, own] : by_hook) {
    const Reading& reading = readings[hook] = is_full ? full_.at(hook) : read(hook, insides, nullptr);
    const Difference difference = difference_at(hook, reading);
    for (const Bundle* bundle : own) {
      // The model centres what is written to the stream, and a dictionary may not.
      if (const Tensor gradient = gradients.sum_over(bundle->destinations); gradient.defined())
        add_node_terms(*bundle, centered(gradient, architecture_), difference, sums);
    }
  }
  for (const Bundle& bundle : bundles) {
    const Tensor gradient = bundle.source == 0 ? gradients.sum_over(bundle.destinations) : Tensor();
    if (gradient.defined()) add_input_terms(bundle, gradient, sums);
  }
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
  Tensor shown = at::zeros({architecture_.layers, architecture_.heads, tokens, tokens});
  for (Index query = 0; query < tokens; ++query) {
    shown.select(2, query)
        .narrow(2, 0, query + 1)
        .copy_(all.narrow(2, batch.contexts.offsets[rows[first + query]] + first, query + 1));
  }
  return shown;
}

}  // namespace mechgraph
