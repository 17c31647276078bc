#include "live/steering/steerer.hpp"

#include <ATen/ops/zeros.h>

#include <numeric>

#include "engine/generation/generate.hpp"
#include "io/utf8.hpp"

namespace mechgraph {
namespace {

/// Samples of one prompt are below this.
constexpr Index sample_keys = 1024;

std::vector<Treatment> treatments_of(const SteerSettings& settings) {
  std::vector<Treatment> all;
  if (settings.has_controls) all.push_back({"plain"});
  for (const double amount : settings.amounts()) {
    all.push_back({"steered", amount});
    if (settings.has_controls) all.push_back({"random", amount});
  }
  return all;
}

double share_of_repeats(const std::vector<TokenId>& tokens) {
  std::set<std::pair<TokenId, TokenId>> pairs;
  for (std::size_t i = 1; i < tokens.size(); ++i) pairs.emplace(tokens[i - 1], tokens[i]);
  return pairs.empty() ? 0 : 1 - static_cast<double>(pairs.size()) / static_cast<double>(tokens.size() - 1);
}

}  // namespace

Steerer::Steerer(LiveModel& model, const SteeredFeatures& features, const SteerSettings& settings)
    : features_(&features),
      settings_(&settings),
      weights_(&model.model_of(features.places.front())),
      budget_(weights_->beside_whole(features.runs(), weights_->device()).budget),
      model_(&weights_->whole()) {
  for (const Index run : features.runs()) {
    const std::vector<float>& highest = model.runs()[run].highest();
    const std::vector<Index> own = features.features_of(run);
    const std::vector<float> units =
        settings.set ? subset(highest, own) : features.added_units(run, highest, weights_->dictionary(run)->decoder());
    handles_.push_back({run, weights_->steering(run, own, units), to_tensor(subset(highest, own), {})});
  }
}

std::vector<Continuation> Steerer::continue_prompts(std::span<const SteeredPrompt> prompts, Index first_place) {
  std::vector<Continuation> all;
  std::vector<const SteeredPrompt*> own_prompts;
  std::vector<Index> keys;
  Index longest = 0;
  for (const SteeredPrompt& prompt : prompts) {
    longest = std::max(longest, std::ssize(prompt.ids) + settings_->tokens);
    for (const Treatment& treatment : treatments_of(*settings_)) {
      for (Index sample = 0; sample < settings_->sample_count(); ++sample) {
        all.push_back({treatment, {}, prompt.row, sample});
        own_prompts.push_back(&prompt);
        keys.push_back((first_place + (&prompt - prompts.data())) * sample_keys + sample);
      }
    }
  }
  const Index at_once = WholeModel::sequences_at_once(model_->architecture(), longest, model_->device.with(budget_));
  for (Index first = 0; first < std::ssize(all); first += at_once) {
    const std::span batch = std::span(all).subspan(first, std::min(at_once, std::ssize(all) - first));
    Ragged<TokenId> starts;
    for (Index i = 0; i < std::ssize(batch); ++i) starts.push_back(own_prompts[first + i]->ids);
    write(starts, std::span(keys).subspan(first, batch.size()), batch);
    if (settings_->has_controls) add_text_figures(starts, batch);
  }
  return all;
}

void Steerer::write(const Ragged<TokenId>& prompts, std::span<const Index> keys, std::span<Continuation> batch) {
  std::vector<Steering::AddTaps> adders;
  for (const Handle& handle : handles_) {
    std::vector<Push> pushes;
    for (const Continuation& each : batch) {
      pushes.push_back({each.strength, settings_->set && each.kind != "plain"});
      if (each.kind == "random")
        pushes.back().control =
            Random(settings_->seed, fmt::format("direction {}", handle.run), keys[pushes.size() - 1]);
    }
    adders.push_back(handle.steering.pushed(pushes));
  }
  const StepTaps step_taps = [&](const Ragged<TokenId>& tokens, std::span<const Index> earlier) {
    std::vector<Tap> taps;
    for (std::size_t h = 0; h < handles_.size(); ++h) {
      std::vector<Index> rows;
      std::vector<Index> sequences;
      for (Index s = 0; s < tokens.rows(); ++s) {
        for (Index i = 0; i < tokens.range(s).size() && batch[s].kind != "plain"; ++i) {
          if (!handles_[h].steering.recipe().reads(tokens[s][i], earlier[s] + i, model_->architecture().bos)) continue;
          rows.push_back(tokens.offsets[s] + i);
          sequences.push_back(s);
        }
      }
      adders[h](taps, rows, sequences);
    }
    return taps;
  };

  std::vector<Random> draws;
  draws.reserve(batch.size());
  for (const Index key : keys) draws.emplace_back(settings_->seed, "continuation", key);
  const Decoding decoding{settings_->tokens, settings_->temperature, weights_->tokenizer().size(), weights_->end_ids()};
  const Ragged<TokenId> written = generate(*model_, prompts, draws, decoding, step_taps);
  for (Index s = 0; s < written.rows(); ++s) {
    batch[s].ids.assign(written[s].begin(), written[s].end());
    batch[s].text = escape_invalid_bytes(weights_->tokenizer().decode(written[s]));
  }
}

void Steerer::add_text_figures(const Ragged<TokenId>& prompts, std::span<Continuation> batch) {
  Ragged<TokenId> texts;
  // The new tokens, and the rows that predict them.
  Ragged<Index> written;
  std::vector<Index> predicting;
  for (Index s = 0; s < prompts.rows(); ++s) {
    texts.values.insert(texts.values.end(), prompts[s].begin(), prompts[s].end());
    for (std::size_t i = 0; i < batch[s].ids.size(); ++i) predicting.push_back(std::ssize(texts.values) + i - 1);
    texts.push_back(batch[s].ids);
    written.push_back(std::vector<Index>(batch[s].ids.begin(), batch[s].ids.end()));
  }

  std::vector<Tap> taps;
  std::vector<Tensor> activations(handles_.size());
  // For each handle, the sequence of each row that it reads.
  std::vector<std::vector<Index>> sequences(handles_.size());
  for (std::size_t h = 0; h < handles_.size(); ++h) {
    std::vector<Index> rows;
    for (Index s = 0; s < texts.rows(); ++s) {
      for (Index i = prompts.range(s).size(); i < texts.range(s).size(); ++i) {
        if (!handles_[h].steering.recipe().reads(texts[s][i], i, model_->architecture().bos)) continue;
        rows.push_back(texts.offsets[s] + i);
        sequences[h].push_back(s);
      }
    }
    handles_[h].steering.add_reading(taps, rows, activations[h]);
  }
  const std::vector<float> losses = model_->losses(model_->last_stream(texts, taps, predicting), written.values);

  const Tensor sums = at::zeros({texts.rows()}, at::kFloat);
  for (std::size_t h = 0; h < handles_.size(); ++h)
    sums.index_add_(0, to_tensor(sequences[h], {}), activations[h].div(handles_[h].highest).sum(1));
  const auto is_promoted = [&](TokenId token) { return features_->promoted.contains(token); };
  for (Index s = 0; s < texts.rows(); ++s) {
    Continuation& each = batch[s];
    const auto count = static_cast<double>(each.ids.size());
    each.loss =
        std::accumulate(losses.begin() + written.offsets[s], losses.begin() + written.offsets[s + 1], 0.0) / count;
    each.repeats = share_of_repeats(each.ids);
    each.activation = elements<float>(sums)[s] / count;
    if (!features_->promoted.empty()) each.promoted = std::ranges::count_if(each.ids, is_promoted) / count;
  }
}

}  // namespace mechgraph
