#include "features/inputs/pass_cost.hpp"

#include <cmath>

#include "base/strings.hpp"
#include "features/inputs/sampled_corpus.hpp"

namespace mechgraph {

Index expected_l0(const DictionaryConfig& config) {
  return config.top_k.value_or(100);
}

double encoder_flop(const DictionaryConfig& config) {
  return 2.0 * config.d_in * config.d_sae;
}

Index reading_bytes(const Architecture& model, const std::vector<DictionaryConfig>& dictionaries,
                    const Device& device) {
  if (!device.traits().is_accelerator) return 0;
  // A block's matrices are copied one by one, on their way to the GPU's type.
  Index floats = std::max(model.parameters(0), (model.parameters(1) - model.parameters(0)) * 3 / 2);
  for (const DictionaryConfig& config : dictionaries)
    floats = std::max(floats, config.d_sae * (config.d_in + config.output_width()));
  return floats * Index{sizeof(float)};
}

bool can_tokenize_all(const ModelText& text, Index expected_tokens) {
  return text.reader.has_own_tokenizer && !text.corpus.is_skimmed() && text.corpus.sampled() == nullptr &&
         expected_tokens <= 1'000'000;
}

void note_corpus(const ModelText& text, Index tokens, const Machine& machine, JobCost& cost) {
  if (const SampledText* sampled = text.corpus.sampled(); sampled != nullptr && !cost.tokens)
    cost.add(machine, sampling_work(text.model(), *sampled, machine));
  cost.tokens = std::max(cost.tokens.value_or(0), tokens);
  if (tokens == text.corpus.max_tokens() && !text.corpus.is_skimmed()) return;
  if (text.corpus.is_skimmed())
    cost.add_note("The corpus is sized by its files. At most its start was read and checked.");
  if (!text.reader.has_own_tokenizer && tokens != text.corpus.max_tokens())
    cost.add_note("Without the model's tokenizer, a token is taken to be four bytes of text.");
}

Work PlannedPass::work(std::string name, double tokens, const Machine& machine, JobCost& cost) const {
  const InputRecipe& first = recipes.front();
  const bool splices = kind == PassKind::splicing;
  const Index blocks = splices ? model->layers() : blocks_needed(recipes);
  double flop = model->flop_per_token(blocks, first.context_size);
  if (splices) flop = (1 + 2 * std::ssize(recipes)) * (flop + 2.0 * model->d_model * model->vocabulary);
  for (const DictionaryConfig& config : dictionaries) flop += encoder_flop(config);
  // Each row has a BOS beside its text.
  const double rows = first.prepend_bos ? tokens / std::max<Index>(first.context_size - 1, 1) : 0;
  if (plan.turns) {
    cost.add_note(
        fmt::format("In {}, the blocks come in turn: each rank reads the weights {} times, for up to {} tokens. The "
                    "time leaves that "
                    "out.",
                    name, with_commas(std::llround(std::ceil(tokens / machine.ranks / plan.turns->tokens))),
                    with_commas(plan.turns->tokens)));
  }
  const double unfilled = std::max(1 - tokens / tokens_per_batch(*model, first.context_size, plan.device), 0.0);
  return {std::move(name), flop * (tokens + rows), plan.peak_bytes - std::llround(unfilled * plan.batch_bytes),
          reading_bytes(*model, dictionaries, machine.device)};
}

}  // namespace mechgraph
