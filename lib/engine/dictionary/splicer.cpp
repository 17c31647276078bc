#include "engine/dictionary/splicer.hpp"

#include <ATen/ops/linalg_vecdot.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

namespace mechgraph {
namespace {

/// Whose predictions are in memory at once.
constexpr Index predicted_tokens = 128;

}  // namespace

Device Splicer::left_by(const Architecture& model, std::vector<PassMember> members, const Device& device) {
  const Index streams = (1 + 2 * std::ssize(members)) * device.traits().batch_tokens * model.d_model;
  InputRecipe last = members.front().recipe;
  last.output = {model.layers() - 1, Hook::Point::resid_post};
  members.push_back(
      {last, "the model's predictions",
       Head::weight_bytes(model, device) + (streams + 5 * predicted_tokens * model.vocabulary) * Index{sizeof(float)},
       device.traits().is_accelerator ? 0 : 2 * model.d_model * model.vocabulary * Index{sizeof(float)}});
  return left_for_batches(model, members, device);
}

Splicer::Splicer(const Checkpoint& checkpoint, const std::vector<InputRecipe>& recipes, const Device& device)
    : architecture_(checkpoint.architecture()),
      device_(device),
      model_(checkpoint, architecture_.layers(), device),
      head_(Head::for_predictions(checkpoint, device)) {
  for (const InputRecipe& recipe : recipes) sites_.emplace_back(checkpoint, recipe, device);
}

Tensor Splicer::last_stream(const TokenBatch& batch, std::vector<Tap> taps) {
  Tensor found;
  taps.push_back(
      {{architecture_.layers() - 1, Hook::Point::resid_post}, [&](const Tensor& stream) { found = stream.clone(); }});
  model_.forward(batch.tokens, taps);
  return found;
}

std::vector<Splicer::Result> Splicer::measure(const Ragged<TokenId>& documents,
                                              std::span<const Dictionary> dictionaries) {
  std::vector<Result> results(sites_.size());
  const InputRecipe& shared = sites_.front().recipe();
  for (const TokenBatch& batch : cut_into_batches(documents, shared, architecture_.bos,
                                                  tokens_per_batch(architecture_, shared.context_size, device_))) {
    if (batch.places.empty()) continue;
    std::vector<Tensor> streams{last_stream(batch, {})};
    const Tensor counted = at::zeros({std::ssize(sites_), batch.tokens.total()}, at::kDouble);
    for (Index member = 0; member < std::ssize(sites_); ++member) {
      const std::vector<Index> kept = batch.unmasked(sites_[member].recipe(), architecture_.bos);
      counted[member].index_fill_(0, to_tensor(kept, {}), 1);
      const Sites::Visit splice = [&](const Tensor& inputs, const Tensor& targets) {
        const auto [encoded, error] = dictionaries[member].reconstruct(inputs, targets);
        results[member].encoded.codes.append(encoded.codes);
        results[member].encoded.reconstruction.add(encoded.reconstruction);
        return error;
      };
      const Sites::Visit ablate = [](const Tensor& inputs, const Tensor& targets) {
        return (targets.defined() ? targets : inputs).neg();
      };
      for (const Sites::Visit& change : {splice, ablate}) {
        std::vector<Tap> taps;
        if (!kept.empty()) sites_[member].add_taps(taps, to_tensor(kept, device_), change);
        streams.push_back(last_stream(batch, taps));
      }
    }
    add_losses(batch, streams, counted, results);
  }
  return results;
}

void Splicer::add_losses(const TokenBatch& batch, const std::vector<Tensor>& streams, const Tensor& counted,
                         std::vector<Result>& results) const {
  const Index tokens = batch.tokens.total();
  const Tensor next = to_tensor(std::vector<Index>(batch.tokens.values.begin(), batch.tokens.values.end()), device_)
                          .roll(-1)
                          .unsqueeze(1);
  const Tensor on_device = streams.front().new_empty({2, std::ssize(streams), tokens});
  for (Index first = 0; first < tokens; first += predicted_tokens) {
    const auto part = [&](const Tensor& all) { return all.slice(0, first, first + predicted_tokens); };
    const Tensor clean = head_.predict(part(streams.front()));
    const Tensor probabilities = clean.exp();
    for (Index i = 0; i < std::ssize(streams); ++i) {
      const Tensor found = i == 0 ? clean : head_.predict(part(streams[i]));
      part(on_device[0][i]).copy_(found.gather(1, part(next)).neg().squeeze(1));
      part(on_device[1][i]).copy_(at::linalg_vecdot(probabilities, clean.sub(found)));
    }
  }
  const Tensor figures = on_device.cpu().to(at::kDouble);
  const Tensor row_ends = to_tensor(batch.tokens.offsets, {}).slice(0, 1).sub(1);
  for (Index member = 0; member < std::ssize(results); ++member) {
    const Tensor read = counted[member];
    const Tensor predicting = read.index_fill(0, row_ends, 0);
    const Tensor losses = figures[0].mv(predicting);
    const Tensor divergences = figures[1].mv(read);
    const Index spliced = 1 + 2 * member;
    // In the order of SplicedLoss::Sum.
    const Tensor sums = at::stack({read.sum(), predicting.sum(), losses[0], losses[spliced], losses[spliced + 1],
                                   divergences[spliced], divergences[spliced + 1]});
    SplicedLoss loss;
    std::ranges::copy(elements<double>(sums), loss.sums.begin());
    results[member].loss.add(loss);
  }
}

}  // namespace mechgraph
