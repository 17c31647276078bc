#pragma once

#include "load/corpus/corpus_model.hpp"

namespace mechgraph {

/// Refuses a data set of ids whose sae_lens.json names a tokenizer with other tokens than the model's. It downloads
/// that tokenizer, and only warns where it cannot be had.
/// Up to 1% of the ids may stand for other tokens.
void require_same_tokenizer(const Path& metadata, const CorpusModel& model);

}  // namespace mechgraph
