#pragma once

#include "base/ragged.hpp"
#include "load/text/tokenizer.hpp"

namespace mechgraph {

/// A few short paragraphs that nearly any dictionary can reconstruct, as documents. Trained dictionaries record their
/// score on these, so the text must never change.
Ragged<TokenId> plain_english(const Tokenizer& tokenizer);

}  // namespace mechgraph
