#include "engine/generation/generate.hpp"

#include <ATen/ops/searchsorted.h>

#include "base/stop.hpp"

namespace mechgraph {
namespace {

/// A long prompt is read in steps of this many tokens, which bounds the patterns of attention.
constexpr Index most_step_tokens = 64;

/// A token for each row of `logits`, by inverting its distribution at that row's uniform number.
std::vector<TokenId> choose_tokens(const Tensor& logits, const Tensor& uniforms, double temperature) {
  if (temperature == 0) return to_vector<TokenId>(logits.argmax(1));
  const Tensor sums = logits.sub(logits.amax(1, /*keepdim=*/true)).div_(temperature).exp_().cumsum_(1);
  const Tensor levels = uniforms.unsqueeze(1).mul(sums.slice(1, -1));
  return to_vector<TokenId>(at::searchsorted(sums, levels).clamp_max_(logits.size(1) - 1));
}

}  // namespace

Ragged<TokenId> generate(WholeModel& model, const Ragged<TokenId>& prompts, std::vector<Random> draws,
                         const Decoding& decoding, const StepTaps& step_taps) {
  std::vector<std::vector<TokenId>> texts;
  texts.reserve(prompts.rows());
  for (Index s = 0; s < prompts.rows(); ++s) texts.emplace_back(prompts[s].begin(), prompts[s].end());
  const auto is_finished = [&](Index s) {
    const Index written = std::ssize(texts[s]) - prompts.range(s).size();
    return written == decoding.tokens || (written > 0 && decoding.ends.contains(texts[s].back()));
  };

  Cache cache{std::vector<Index>(prompts.rows())};
  for (;;) {
    Ragged<TokenId> step;
    // The sequences that this step reads to their end, with their last rows and their next draws.
    std::vector<Index> writers;
    std::vector<Index> last_rows;
    std::vector<float> uniforms;
    for (Index s = 0; s < prompts.rows(); ++s) {
      const Index unread = is_finished(s) ? 0 : std::ssize(texts[s]) - cache.lengths[s];
      step.push_back(std::span(texts[s]).subspan(cache.lengths[s], std::min(unread, most_step_tokens)));
      if (unread == 0 || unread > most_step_tokens) continue;
      writers.push_back(s);
      last_rows.push_back(step.total() - 1);
      uniforms.push_back(static_cast<float>(draws[s].uniform()));
    }
    if (step.total() == 0) break;
    if (stop_requested()) throw Stopped();

    std::vector<Tap> taps = step_taps ? step_taps(step, cache.lengths) : std::vector<Tap>();
    Tensor last;
    taps.push_back({model.last_hook(),
                    [&](const Tensor& stream) { last = stream.index_select(0, to_tensor(last_rows, model.device)); }});
    model.transformer.extend(cache, step, taps);
    if (writers.empty()) continue;
    const Tensor logits = model.head.logits(model.head.states(last)).slice(1, 0, decoding.vocabulary);
    const std::vector<TokenId> chosen = choose_tokens(logits, to_tensor(uniforms, model.device), decoding.temperature);
    for (std::size_t i = 0; i < writers.size(); ++i) texts[writers[i]].push_back(chosen[i]);
  }

  Ragged<TokenId> written;
  for (Index s = 0; s < prompts.rows(); ++s) written.push_back(std::span(texts[s]).subspan(prompts.range(s).size()));
  return written;
}

}  // namespace mechgraph
