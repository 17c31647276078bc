#include "engine/dictionary/splicer.hpp"

#include <ATen/ops/linalg_vecdot.h>
#include <ATen/ops/stack.h>
#include <ATen/ops/zeros.h>

namespace mechgraph {

Splicer::Splicer(const Checkpoint& checkpoint, const std::vector<InputRecipe>& recipes, const PassPlan& plan)
    : model_(checkpoint, checkpoint.architecture().layers(), plan) {
  for (const InputRecipe& recipe : recipes) sites_.emplace_back(checkpoint, recipe, plan.device);
  // A head that stays is read now, before the batches' buffers take its room.
  if (!plan.turns) model_.head();
}

Tensor Splicer::add_runs(const TokenBatch& batch, PassDictionaries& dictionaries, std::vector<Result>& results,
                         std::vector<TappedBatch>& runs) const {
  runs.emplace_back(&batch.tokens);
  const Tensor counted = at::zeros({std::ssize(sites_), batch.tokens.total()}, at::kDouble);
  for (Index member = 0; member < std::ssize(sites_); ++member) {
    const std::vector<Index> kept = batch.unmasked(sites_[member].recipe(), model_.architecture().bos);
    counted[member].index_fill_(0, to_tensor(kept, {}), 1);
    const Sites::Visit splice = [&dictionaries, &results, member](const Tensor& inputs, const Tensor& targets) {
      const auto [encoded, error] = dictionaries.at(member)->reconstruct(inputs, targets);
      results[member].encoded.codes.append(encoded.codes);
      results[member].encoded.reconstruction.add(encoded.reconstruction);
      return error;
    };
    const Sites::Visit ablate = [](const Tensor& inputs, const Tensor& targets) {
      return (targets.defined() ? targets : inputs).neg();
    };
    for (const Sites::Visit& change : {splice, ablate}) {
      std::vector<Tap>& taps = runs.emplace_back(&batch.tokens).taps;
      if (!kept.empty()) sites_[member].add_taps(taps, to_tensor(kept, model_.device()), change);
    }
  }
  return counted;
}

void Splicer::measure(const Texts& texts, PassDictionaries& dictionaries, const Take& take) {
  std::vector results(texts.size(), std::vector<Result>(sites_.size()));
  const auto bring = [&](Index turn) {
    std::vector<std::shared_ptr<const void>> brought;
    for (Index member = 0; member < std::ssize(sites_); ++member) {
      if (sites_[member].recipe().blocks_needed() == turn) brought.push_back(dictionaries.at(member));
    }
    return brought;
  };
  const auto measure_group = [&](std::span<const TokenBatch> batches) {
    std::vector<TappedBatch> runs;
    std::vector<Tensor> counted;
    for (const TokenBatch& batch : batches) counted.push_back(add_runs(batch, dictionaries, results[batch.text], runs));
    const std::vector<Tensor> streams = model_.last_streams(std::move(runs), bring);
    const std::shared_ptr<const Head> head = model_.head();
    const std::size_t each = streams.size() / batches.size();
    for (std::size_t i = 0; i < batches.size(); ++i)
      add_losses(batches[i], std::span(streams).subspan(i * each, each), counted[i], *head, results[batches[i].text]);
  };
  model_.for_each_group(texts, sites_.front().recipe(), measure_group,
                        [&](Index text) { take(text, std::move(results[text])); });
}

std::vector<Splicer::Result> Splicer::measure(const Ragged<TokenId>& documents, PassDictionaries dictionaries) {
  std::vector<Result> all;
  measure({&documents}, dictionaries, [&](Index /*text*/, std::vector<Result> results) { all = std::move(results); });
  return all;
}

void Splicer::add_losses(const TokenBatch& batch, std::span<const Tensor> streams, const Tensor& counted,
                         const Head& head, std::vector<Result>& results) const {
  const Index tokens = batch.tokens.total();
  const Tensor next =
      to_tensor(std::vector<Index>(batch.tokens.values.begin(), batch.tokens.values.end()), model_.device())
          .roll(-1)
          .unsqueeze(1);
  const Tensor on_device = streams.front().new_empty({2, std::ssize(streams), tokens});
  for (Index first = 0; first < tokens; first += predicted_tokens) {
    const auto part = [&](const Tensor& all) { return all.slice(0, first, first + predicted_tokens); };
    const Tensor clean = head.predict(part(streams.front()));
    const Tensor probabilities = clean.exp();
    for (Index i = 0; i < std::ssize(streams); ++i) {
      const Tensor found = i == 0 ? clean : head.predict(part(streams[i]));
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
