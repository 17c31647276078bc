#pragma once

#include "engine/dictionary/pass_plan.hpp"
#include "features/inputs/model_text.hpp"
#include "job/cost/job_cost.hpp"

namespace mechgraph {

/// The features that are active on a token. Where the dictionary does not fix that, 100.
Index expected_l0(const DictionaryConfig& config);
/// For one token.
double encoder_flop(const DictionaryConfig& config);
/// What the host holds while it reads weights for a GPU: the largest of the embedding, a block and a dictionary, in
/// fp32. 0 for a CPU, whose plans count that.
Index reading_bytes(const Architecture& model, const std::vector<DictionaryConfig>& dictionaries, const Device& device);

/// Whether a dry run has time to tokenise the corpus, and so can make the checks that need its rows.
bool can_tokenize_all(const ModelText& text, Index expected_tokens);
/// Records the corpus's size, and what a dry run had to assume for that. For a sampled corpus, it adds the
/// work of writing it, once.
void note_corpus(const ModelText& text, Index tokens, const Machine& machine, JobCost& cost);

/// One pass of a model with some dictionaries, as it is planned.
struct PlannedPass {
  const Architecture* model;
  std::vector<InputRecipe> recipes;
  std::vector<DictionaryConfig> dictionaries;
  PassPlan plan;
  PassKind kind = PassKind::reading;

  /// The pass's products on `tokens` of text, and its memory. If its blocks come in turn, `cost` gets a note of that.
  Work work(std::string name, double tokens, const Machine& machine, JobCost& cost) const;
};

}  // namespace mechgraph
