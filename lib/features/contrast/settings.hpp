#pragma once

#include "features/results/settings.hpp"

namespace mechgraph {

struct ContrastSettings {
  std::vector<std::string> labels, against;
  /// Only this many are read of each document.
  std::optional<Index> tokens;
  double strong = 0.5;
  Index seed = 42;
  /// Unset means that there are examples, unless a run's own report is to have no text.
  std::optional<bool> has_text;

  Options options() {
    return {
        texts_option(
            "label", labels,
            "the documents of the first side, such as source=forum. Of several in one field, a document needs one"),
        texts_option("against", against, "those of the second side; by default the rest, or in a second run the same"),
        integer_option("contrast.tokens", tokens, 1, max_corpus_tokens, "all",
                       "read only this many of each document's tokens, to compare long documents with short ones"),
        number_option("contrast.strong", strong, 0.01, 0.99,
                      "a feature fires strongly above this share of its highest activation"),
        seed_option(seed),
        report_text_option(has_text)};
  }
};

}  // namespace mechgraph
